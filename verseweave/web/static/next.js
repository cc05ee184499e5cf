import { getJson, navigateTo } from "./api.js";
import { createElement, createNote, createOptions, createTable } from "./dom.js";
import { formatCount } from "./record_table.js";

function renderSection(title, columns, rows, emptyMessage) {
  return createElement(
    "section",
    {},
    createElement("h2", {}, title),
    rows.length ? createTable(columns, rows) : createNote(emptyMessage),
  );
}

function renderSuggestions(suggestions, words) {
  const renderQuestions = (kind, title) => {
    const questions = suggestions.filter((suggestion) => suggestion.kind === kind);
    return renderSection(
      title,
      [questions[0]?.source, "Verses", "First in"],
      questions.map((row) => [row.item, row.verses, row.example]),
      `There is no ${kind} to ask about.`,
    );
  };
  const passages = suggestions.filter((suggestion) => suggestion.gain != null);
  return createElement(
    "div.columns.suggestions",
    {},
    renderSection(
      "Translate next",
      ["Passage", "Words", "Gain"],
      passages.map((row) => [row.item, row.words, `${row.gain.toFixed(2)}%`]),
      `No passage adds anything within ${words} words. Allow more words, or choose verses.`,
    ),
    renderQuestions("name", "Names to ask about"),
    renderQuestions("word", "Words to ask about"),
  );
}

export async function renderNext({ run, route }) {
  const { words = "2000", unit = "chapters", scope = "this run's books" } = route;
  const { suggestions, seedCount, heldOutCount, isComplete } = await getJson("next", {
    run,
    words,
    chapters: unit === "chapters",
    everything: scope === "everything",
  });
  const createSelect = (key, label, choices, selectedValue) =>
    createElement(
      "label",
      {},
      label,
      createElement(
        "select",
        { id: key, onchange: (event) => navigateTo({ [key]: event.target.value }) },
        createOptions(choices, selectedValue),
      ),
    );
  return [
    createElement(
      "div.toolbar",
      {},
      createSelect("unit", "Choose ", ["chapters", "verses"], unit),
      createSelect("scope", "to help with ", ["this run's books", "everything"], scope),
      createSelect("words", "Words to translate ", ["500", "2000", "5000", "25000"], words),
    ),
    createNote(
      `What would teach the drafter most, beyond the ${formatCount(seedCount, "verse")} that it can learn from. `,
      heldOutCount > 0 &&
        `This run's seed leaves out ${formatCount(heldOutCount, "translated verse")}, which may be listed. `,
      "Gain is the share of the remaining text's phrases that a passage covers.",
    ),
    isComplete
      ? createElement(
          "p",
          {},
          scope === "everything"
            ? "Every verse that this run's sources have is translated."
            : "This run's books are translated. Choose “everything” to plan the other books.",
        )
      : renderSuggestions(suggestions, words),
  ];
}
