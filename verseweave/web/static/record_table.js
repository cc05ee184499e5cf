import { createElement, createTable } from "./dom.js";

export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A table whose rows a narrow screen shows as lists of labelled cells.
export function createRecordTable(columns, rows) {
  const container = createElement("div.records", {}, createTable(columns, rows));
  for (const cell of container.querySelectorAll("td")) cell.dataset.label = columns[cell.cellIndex];
  return container;
}
