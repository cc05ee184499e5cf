import { getJson } from "./api.js";
import { createElement, createNote } from "./dom.js";
import { createRecordTable } from "./record_table.js";

const COLUMNS = ["Run", "Ratings", "Raters", "Accurate", "Almost accurate", "Inaccurate"];

const createSummaryTable = (summaries) =>
  createRecordTable(
    COLUMNS,
    summaries.map(({ run, ratings, raters, accurate, almost_accurate, inaccurate }) => [
      run,
      ratings,
      raters,
      ...[accurate, almost_accurate, inaccurate].map((percentage) =>
        ratings ? `${percentage.toFixed(0)}%` : "–",
      ),
    ]),
  );

export async function renderRatingSummary(run) {
  const { current, superseded } = await getJson("rating/summary", { run });
  return [
    createElement("h2", { tabindex: -1 }, "Summary of all raters"),
    createSummaryTable(current),
    superseded.length > 0 && [
      createElement("h2", {}, "Drafts that a redraft has since replaced"),
      createSummaryTable(superseded),
    ],
    createNote(
      "A verse is accurate if all three answers are yes, and almost accurate if its meaning is right.",
    ),
  ];
}
