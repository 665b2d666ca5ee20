// Lists the requests, and filters and selects them.

import { drawDetails } from "./details.js";
import { byId, element, focusAt, formatCount, inputById, track } from "./dom.js";
import { drawLanes, nearestInLanes } from "./lanes.js";
import { run, runLength, toneOf, verdictOf } from "./run.js";
import { marked, searchFilter } from "./search.js";

/** @typedef {import("./run.js").Row} Row */

/** @type {Record<string, number>} */
const LIST_KEYS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

/** @type {{ shown: Row[], selected: Row | undefined, scope: Row[] }} */
const view = { shown: run.rows, selected: undefined, scope: run.rows };

function rowHeight() {
  return Number.parseFloat(getComputedStyle(byId("list")).getPropertyValue("--row"));
}

/**
 * @param {Row} row
 * @param {number} position
 */
function listLine(row, position) {
  // A name that does not fit loses its beginning, because names usually differ at the end.
  const clipped = (/** @type {string} */ text) => element("span", "clipped", element("bdi", "", marked(text)));
  const line = element(
    "div",
    `row${row.critical ? " critical" : ""}${row.plumbing && !row.failed ? " quiet" : ""}`,
    element("span", "name", ...[row.label, row.name].filter(Boolean).map(clipped)),
    element("span", `verdict ${toneOf(row)}`, marked(verdictOf(row))),
    element("span", "time", row.time),
    track(row.failed ? "bad" : row.kind, row.start / runLength, (row.end - row.start) / runLength),
  );
  const attributes = { role: "option", "aria-selected": row === view.selected, "aria-posinset": position + 1, "aria-setsize": view.shown.length };
  for (const [name, value] of Object.entries(attributes)) line.setAttribute(name, String(value));
  line.style.top = `calc(${position} * var(--row))`;
  return Object.assign(line, { id: `row-${position}`, title: `${row.label} ${row.name}`.trim(), onclick: () => openRow(row) });
}

/** Creates elements only for the visible rows, so that a long run scrolls quickly. */
function drawVisibleRows() {
  const [list, height] = [byId("list"), rowHeight()];
  if (list.classList.contains("printing")) return;
  const first = Math.floor(list.scrollTop / height);
  const rows = view.shown.slice(first, first + Math.ceil(list.clientHeight / height) + 1);
  byId("rows").replaceChildren(...rows.map((row, offset) => listLine(row, first + offset)));
  const active = list.querySelector("[aria-selected=true]");
  if (active) list.setAttribute("aria-activedescendant", active.id);
  else list.removeAttribute("aria-activedescendant");
}

/** @param {boolean} isPrinting */
export function drawRowsForPrint(isPrinting) {
  byId("list").classList.toggle("printing", isPrinting);
  byId("rows").replaceChildren();
  if (!isPrinting) drawVisibleRows();
  else for (const [position, row] of view.shown.entries()) byId("rows").append(listLine(row, position));
}

/** @param {Row | undefined} row */
function select(row) {
  view.selected = row;
  const [list, height, position] = [byId("list"), rowHeight(), row ? view.shown.indexOf(row) : 0];
  list.scrollTop = Math.min(position * height, Math.max(list.scrollTop, (position + 1) * height - list.clientHeight));
  byId("count").textContent = row ? `${formatCount(position + 1)} of ${formatCount(view.shown.length)}` : run.rows.length > 0 ? "No match" : "None";
  drawVisibleRows();
  drawDetails(row);
}

/**
 * Selects a row and brings its details into view. On a narrow screen, they are below the list.
 * @param {Row | undefined} row
 */
function openRow(row) {
  select(row);
  if (byId("detail").offsetTop > byId("list").offsetTop + byId("list").clientHeight / 2) byId("detail").scrollIntoView({ block: "nearest" });
}

/** @param {Row | undefined} preferred */
function applyFilters(preferred = view.selected) {
  const [critical, failed, matches] = [inputById("only-critical").checked, inputById("only-failed").checked, searchFilter()];
  view.shown = view.scope.filter((row) => (row.critical || !critical) && (row.failed || !failed) && matches(row));
  byId("list").style.setProperty("--shown", String(view.shown.length));
  drawLanes(view.shown);
  select(preferred && view.shown.includes(preferred) ? preferred : view.shown[0]);
}

/**
 * @param {string} name
 * @param {Row[]} rows
 */
function setScope(name, rows) {
  view.scope = rows;
  Object.assign(byId("scope"), { hidden: name === "", textContent: `${name} ×`, title: "Show all requests" });
}

/**
 * Goes to the list and shows these rows without any other filter. The last is selected, since it decided the outcome.
 * @param {string} name
 * @param {Row[]} rows
 * @param {Row | undefined} selected
 */
export function showRows(name, rows, selected = rows.at(-1)) {
  /** @type {HTMLFormElement} */ (byId("filters")).reset();
  setScope(name, rows);
  applyFilters(selected);
  byId("requests").scrollIntoView();
  openRow(view.selected);
  focusAt(byId("list"));
}

function selectedPosition() {
  return view.selected ? view.shown.indexOf(view.selected) : 0;
}

/** @param {KeyboardEvent} press */
function moveInList(press) {
  if (press.key === "Enter") byId("detail").focus();
  if (!(press.key in LIST_KEYS)) return;
  press.preventDefault();
  select(view.shown[Math.max(0, Math.min(selectedPosition() + LIST_KEYS[press.key], view.shown.length - 1))]);
}

/** @param {KeyboardEvent} press */
function moveToMatch(press) {
  const by = { ArrowDown: 1, ArrowUp: -1, Enter: press.shiftKey ? -1 : 1 }[press.key];
  if (by === undefined || press.isComposing) return;
  press.preventDefault();
  select(view.shown.at((selectedPosition() + by) % view.shown.length));
  byId("detail").querySelector("mark.current")?.scrollIntoView({ block: "nearest" });
}

/** @param {KeyboardEvent} press */
function jumpToSearch(press) {
  if (press.key !== "/" || press.ctrlKey || press.metaKey || press.target === byId("search")) return;
  press.preventDefault();
  byId("requests").scrollIntoView();
  inputById("search").focus({ preventScroll: true });
  inputById("search").select();
}

function redrawRequests() {
  drawLanes(view.shown);
  drawVisibleRows();
}

export function drawRequests() {
  const [problem] = run.problems.filter((it) => it.row !== null || it.node !== null);
  const start = problem ? run.rows[problem.row ?? run.rows.length - 1] : run.rows.find((row) => !row.plumbing);
  byId("panes").style.setProperty("--all", String(run.rows.length));
  applyFilters(start);
  byId("filters").oninput = () => applyFilters();
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("search").onkeydown = moveToMatch;
  byId("scope").onclick = () => {
    setScope("", run.rows);
    applyFilters();
    focusAt(byId("list"));
  };
  byId("lanes").onclick = (click) => openRow(nearestInLanes(view.shown, click));
  byId("list").onscroll = drawVisibleRows;
  byId("list").onkeydown = moveInList;
  addEventListener("keydown", jumpToSearch);
  addEventListener("resize", redrawRequests);
  // When the reader comes back to the page, the browser restores the controls late and without an input event.
  addEventListener("pageshow", () => setTimeout(() => applyFilters()));
  matchMedia("(prefers-color-scheme: dark)").onchange = redrawRequests;
}
