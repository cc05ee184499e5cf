import { getJson } from "./api.js";
import { createElement, createNote, createTable } from "./dom.js";
import { createRecordTable, formatCount } from "./record_table.js";

function describeBook(book, [verseCount, expectedCount]) {
  return `${book}: ${verseCount}${expectedCount ? ` of ${expectedCount}` : ""} verses`;
}

function createCell(edition, book, coverage) {
  if (!coverage) return null;
  const [, , isWhole] = coverage;
  const title = `${edition} ${describeBook(book, coverage)}`;
  return createElement(isWhole ? "i.whole" : "i.part", { title, role: "img" });
}

function describePartialBooks(edition, coverageByBook = {}) {
  const descriptions = Object.entries(coverageByBook)
    .filter(([, [, , isWhole]]) => !isWhole)
    .map(([book, coverage]) => describeBook(book, coverage));
  return (
    descriptions.length > 0 && createNote(`Partial books of ${edition}. ${descriptions.join("; ")}.`)
  );
}

function renderBookGrid(coverageByEdition, books) {
  const rows = Object.entries(coverageByEdition);
  const visibleBooks = books.filter((book) => rows.some(([, coverage]) => coverage[book]));
  const grid = rows.map(([edition, coverage]) => [
    edition,
    ...visibleBooks.map((book) => createCell(edition, book, coverage[book])),
  ]);
  return [
    createNote(
      "A filled square is a whole book, and a half-filled one is a part. Unchecked drafts do not count.",
    ),
    createElement("div.coverage", {}, createTable(["Edition", ...visibleBooks], grid)),
  ];
}

export async function renderCoverage(books, editions, targetName) {
  const coverageByEdition = await getJson("catalog/coverage");
  const segmentRows = Object.values(editions)
    .filter((edition) => !edition.versification)
    .map(({ edition, collection, verses }) => [edition, collection, formatCount(verses, "segment")]);
  return [
    Object.keys(coverageByEdition).length > 0 && renderBookGrid(coverageByEdition, books),
    describePartialBooks(targetName, coverageByEdition[targetName]),
    segmentRows.length > 0 && createRecordTable(["Edition", "Collection", "Size"], segmentRows),
  ];
}
