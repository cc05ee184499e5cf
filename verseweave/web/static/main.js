import { buildHash, getJson, navigateTo, readRoute, serverEvents } from "./api.js";
import { renderCatalog } from "./catalog.js";
import { createElement, createOptions, setChildren, showStatus, withErrorReport } from "./dom.js";
import { watchJobs } from "./jobs.js";
import { renderNames } from "./names.js";
import { renderNext } from "./next.js";
import { readLastRun, savePosition } from "./position.js";
import { renderRate } from "./rate.js";
import { renderReview } from "./review.js";
import { renderTeam } from "./team.js";

const PAGES = {
  Review: renderReview,
  Names: renderNames,
  Team: renderTeam,
  Next: renderNext,
  Rate: renderRate,
  Catalog: renderCatalog,
};
const [main, nav, footer, runSelect, author] = ["main", "nav", "footer", "#run", "#author"].map(
  (selector) => document.querySelector(selector),
);
let renderController = new AbortController();

// A page's `signal` aborts when another render begins, which removes the page's listeners.
async function renderPage() {
  renderController.abort();
  const { signal } = (renderController = new AbortController());
  const { token, ...route } = readRoute();
  if (token) {
    localStorage.token = token;
    history.replaceState(null, "", `#${new URLSearchParams(route)}`);
  }
  main.ariaBusy = true;
  try {
    const overview = await getJson("overview");
    if (signal.aborted) return;
    const run = selectRun(overview, route);
    const page = selectPage(route, run);
    renderHeader(overview, run, page);
    const content = await PAGES[page]({
      ...overview,
      ...run,
      route,
      signal,
      target: overview.editions[run?.target],
      // A page that the user has left must not replace the one that they now type in.
      renderPage: () => signal.aborted || renderPage(),
    });
    if (signal.aborted) return;
    const focusedId = document.activeElement.id;
    setChildren(main, content);
    document.getElementById(focusedId)?.focus();
    document.dispatchEvent(new Event("pagerender"));
  } catch (error) {
    if (!signal.aborted)
      setChildren(main, createElement("p.error", { role: "alert" }, error.message));
  } finally {
    if (!signal.aborted) main.ariaBusy = false;
  }
}

function selectRun({ catalog, runs }, route) {
  const findRun = (name) => runs.find((run) => run.run === name);
  const run = findRun(route.run) ?? findRun(readLastRun(catalog)) ?? runs[0];
  if (!run) return;
  savePosition(catalog, run.run, {});
  // Pin the run in the URL, so that a newer run does not replace it during an edit.
  history.replaceState(null, "", buildHash({ run: run.run }));
  return run;
}

// Only the Team and Catalog pages work without a run.
function selectPage(route, run) {
  const page = Object.hasOwn(PAGES, route.page) ? route.page : "Review";
  return run || page === "Catalog" ? page : "Team";
}

function renderHeader({ runs }, run, page) {
  document.querySelector("h1").textContent = document.title = `${page} · verseweave`;
  for (const link of nav.children) {
    // Without a section, the Review page opens at the stored position.
    link.href = buildHash({ page: link.text, section: "" });
    link.ariaCurrent = link.text === page ? "page" : null;
    link.hidden = selectPage({ page: link.text }, run) !== link.text;
  }
  renderRunOptions(runs, run?.run);
}

function renderRunOptions(runs, selectedName) {
  const names = runs.map((run) => run.run);
  setChildren(runSelect, createOptions(names, selectedName));
  runSelect.parentElement.hidden = !runs.length;
}

// The footer's height is excluded from the scroll area, so that it never covers the focus.
function reserveFooterSpace() {
  document.documentElement.style.setProperty("--footer-height", `${footer.offsetHeight}px`);
  const { top, bottom } = document.activeElement.getBoundingClientRect();
  const footerTop = footer.getBoundingClientRect().top;
  if (
    main.contains(document.activeElement) &&
    bottom > footerTop &&
    top > 0 &&
    bottom <= innerHeight
  )
    scrollBy(0, Math.min(bottom - footerTop, top));
}

setChildren(
  nav,
  Object.keys(PAGES).map((page) => createElement("a", {}, page)),
);
author.value = localStorage.author ?? "";
author.oninput = () => (localStorage.author = author.value);
runSelect.onchange = () => navigateTo({ run: runSelect.value, section: "", sources: "" });
onhashchange = withErrorReport(() => (showStatus(""), renderPage()));
serverEvents.addEventListener(
  "jobend",
  withErrorReport(async () => renderRunOptions((await getJson("overview")).runs, readRoute().run)),
);
new ResizeObserver(reserveFooterSpace).observe(footer);
renderPage();
watchJobs();
