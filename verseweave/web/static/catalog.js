import { getJson, postJson } from "./api.js";
import { renderCoverage } from "./coverage.js";
import { renderCurve } from "./curve.js";
import { createButton, createElement, setChildren, createNote, createTable } from "./dom.js";
import { createRecordTable, formatCount } from "./record_table.js";

const MAX_RANKED_SOURCES = 10;
const TIME_FORMAT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const RUN_COLUMNS = {
  Run: (run) => run.run,
  Target: (run) => run.target,
  Passages: (run) => run.passages,
  Drafts: (run) => run.draft_count,
  "Seed verses": (run) => run.seed_count,
  Date: (run) => TIME_FORMAT.format(new Date(run.time)),
  Engine: (run) => run.engine,
  State: (run) => run.state + (run.stale ? "; its inputs have changed since" : ""),
  "chrF++": (run) => run.chrf?.toFixed(1),
};

const runSql = (query, ...parameters) => postJson("sql", { query, parameters });

function renderResult({ columns, rows, more }, createRows = createTable) {
  if (!rows.length) return createNote("No rows.");
  return [
    createRows(columns, rows),
    more && createNote(`Only the first ${rows.length} rows are shown.`),
  ];
}

// A section is loaded when it is first opened.
function createLazySection(title, renderBody, open = false) {
  const body = createElement("div", {}, createNote("Reading…"));
  let renderPromise;
  const ontoggle = () =>
    (renderPromise ??= renderBody()
      .catch((error) => createElement("p.error", {}, error.message))
      .then((children) => setChildren(body, children)));
  return createElement("details", { open, ontoggle }, createElement("summary", {}, title), body);
}

async function renderRuns() {
  const runs = await getJson("catalog/runs");
  if (!runs.length) return createNote("There is no run yet.");
  const rows = runs.map((run) => Object.values(RUN_COLUMNS).map((getCell) => getCell(run)));
  const curves = runs.flatMap(({ run, curves }) =>
    curves.map((curve) => renderCurve(run, curve)),
  );
  return [
    createRecordTable(Object.keys(RUN_COLUMNS), rows),
    createElement("div.columns", {}, curves),
  ];
}

async function renderRankings(targetName) {
  const result = await runSql(
    `select target as "Target", seed as "Seed", method as "Method",
      string_agg(format('{} ({:.3f})', source, score), ', ' order by rank) as "Best sources",
      if(bool_or(stale), 'its inputs have changed since', 'current') as "State"
    from rankings where rank <= ${MAX_RANKED_SOURCES}
    group by target, seed, method order by target <> ?, target, seed, method`,
    targetName,
  );
  return result.rows.length
    ? renderResult(result, createRecordTable)
    : createNote("No ranking is stored. Make one with: corpus rank TARGET");
}

async function renderFindings(targetName) {
  const { current, stale } = await getJson("catalog/audits");
  if (!current && !stale) return createNote("No audit is stored. Make one with: corpus audit");
  const result = await runSql(
    `select edition as "Edition", kind as "Kind", ref as "From", last_ref as "To",
      repair as "Repair", detail as "Detail"
    from findings where not stale order by edition <> ?, edition, key`,
    targetName,
  );
  return [
    createNote(
      current > 0 &&
        `The audit of ${formatCount(current, "edition")} found ${result.rows.length ? "these" : "nothing"}. `,
      stale > 0 && `Changed since their audit, and left out: ${formatCount(stale, "edition")}.`,
    ),
    result.rows.length > 0 && renderResult(result, createRecordTable),
  ];
}

async function renderSqlBox() {
  const result = createElement("div");
  const submitQuery = async () =>
    setChildren(
      result,
      await runSql(field.value).then(renderResult, (error) =>
        createElement("p.error", {}, error.message),
      ),
    );
  const field = createElement(
    "textarea.sql",
    {
      "aria-label": "SQL",
      spellcheck: "false",
      oninput: () => (localStorage.sql = field.value),
      onkeydown: (event) =>
        event.key === "Enter" && (event.ctrlKey || event.metaKey) && submitQuery(),
    },
    localStorage.sql ?? "select edition, language, verses from editions",
  );
  return [
    field,
    createElement("div.actions", {}, createButton("Run the query", submitQuery, ".accept")),
    result,
  ];
}

export async function renderCatalog({ books, editions, target }) {
  const targetName = target?.edition ?? "";
  return [
    createLazySection("Runs", renderRuns, true),
    createLazySection("Coverage", () => renderCoverage(books, editions, targetName), true),
    createLazySection("Rankings", () => renderRankings(targetName)),
    createLazySection("Audit findings", () => renderFindings(targetName)),
    createLazySection("SQL", renderSqlBox, true),
  ];
}
