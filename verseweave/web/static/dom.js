// Elements are built from nodes and never from markup, so that no text is parsed as HTML.

export function createElement(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = ["svg", "polyline"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), withErrorReport(value));
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return setChildren(node, ...children);
}

export function setChildren(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

const renderedInputs = new WeakMap();

// Replaces the children only if `inputs` differ from the last call's, so that they keep the focus.
export function updateChildren(parent, inputs, createChildren) {
  if (renderedInputs.get(parent) === JSON.stringify(inputs)) return;
  renderedInputs.set(parent, JSON.stringify(inputs));
  setChildren(parent, createChildren());
}

export const createButton = (label, onclick, classSelector = "") =>
  createElement(`button${classSelector}`, { type: "button", onclick }, label);

export const createNote = (...text) => createElement("p.note", {}, text);

// A right-to-left quotation would otherwise reorder the numbers and punctuation around it.
export const isolateQuotations = (text) =>
  text
    .split(/(?<=“)(.*?)(?=”)/)
    .map((part, index) => (index % 2 ? createElement("bdi", {}, part) : part));

export const createOptions = (names, selectedName) =>
  names.map((name) => createElement("option", { selected: name === selectedName }, name));

export function createTable(columns, rows) {
  const createRow = (tag, cells) =>
    createElement(
      "tr",
      {},
      cells.map((cell) => createElement(tag, { dir: "auto" }, cell)),
    );
  const head = createElement("thead", {}, createRow("th", columns));
  const body = createElement(
    "tbody",
    {},
    rows.map((row) => createRow("td", row)),
  );
  return createElement("div.wide", { tabindex: 0 }, createElement("table", {}, head, body));
}

const [STATUS_TIMEOUT_MS, ERROR_TIMEOUT_MS] = [5000, 15000];
let statusTimer;

export function showStatus(message, isError = false) {
  const status = document.querySelector("#status");
  status.textContent = message;
  status.className = isError ? "error" : "";
  clearTimeout(statusTimer);
  if (message)
    statusTimer = setTimeout(showStatus, isError ? ERROR_TIMEOUT_MS : STATUS_TIMEOUT_MS, "");
}

export const withErrorReport = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    showStatus(error.message, true);
  }
};
