// Draws the sections that list items, changes, costs, statements and facts about the run.

import { diffFiles } from "./diff.js";
import { button, byId, counted, definitions, drawFirst, element, textBox, track } from "./dom.js";
import { showRows } from "./requests.js";
import { run } from "./run.js";

const MAX_ITEMS = 12;
const MAX_STEPS = 15;
const OPEN_CHANGE_LINES = 150;

/**
 * Fills a section. One without content is removed, together with its link.
 * @param {string} id
 * @param {HTMLElement[]} content
 */
export function fillSection(id, content) {
  for (const part of content) byId(id).append(part);
  if (content.length > 0) return;
  byId(id).remove();
  document.querySelector(`nav a[href="#${id}"]`)?.remove();
}

/** @param {{ name: string, rows: number[] }} group */
function rowsButton({ name, rows }) {
  if (rows.length === 0) return element("span", "code", name);
  return button("link code", name, () => showRows(name, rows.map((row) => run.rows[row])));
}

/**
 * Returns a line such as `58 merged, 2 failed: a, b`.
 * @param {import("./run.js").Block} block
 */
export function blockSummary(block) {
  return block.summary.flatMap(([tone, phrase], index) => [index > 0 ? ", " : "", element("span", tone, phrase)]);
}

/** @param {import("./run.js").Item} item */
function itemLine(item) {
  const line = element(
    "li",
    "item",
    element("span", `badge ${item.tone}`, item.outcome),
    rowsButton(item),
    element("span", "spent", [item.time, item.cost].filter(Boolean).join(" · ")),
  );
  if (item.diff.length > 0) {
    const toggle = button("link toggle", counted(item.diff.length, "file"), () => {
      const shown = line.querySelector(".item-diff");
      if (shown) shown.remove();
      else line.append(element("div", "item-diff", ...diffFiles(item.diff, OPEN_CHANGE_LINES)));
      toggle.setAttribute("aria-expanded", String(!shown));
    });
    toggle.setAttribute("aria-expanded", "false");
    line.append(toggle);
  }
  if (item.note) line.append(element("p", "note", item.note));
  return line;
}

function itemsContent() {
  return run.blocks.flatMap((block) => {
    const list = element("ul", "items");
    const more = drawFirst(list, block.items, MAX_ITEMS, itemLine);
    return [element("h3", "", element("span", "code", block.name), " ", element("small", "", counted(block.items.length, "item"))), list, ...more];
  });
}

function changesContent() {
  const { summary, files, notes, unmerged } = run.change;
  const content = [element("p", "", summary), ...notes.map((note) => element("p", "quiet", note)), ...diffFiles(files, OPEN_CHANGE_LINES)];
  if (unmerged.length === 0) return content;
  const list = element("ul", "unmerged code");
  const more = drawFirst(list, unmerged, MAX_ITEMS, (path) => element("li", "", path));
  return [...content, element("h3", "", `${counted(unmerged.length, "diff")} not merged`), list, ...more];
}

function costsContent() {
  if (run.costs.steps.length === 0) return [];
  const titles = ["Step", "Requests", "Time", "Tokens", "Cost", `Share of ${run.costs.measure}`];
  const body = element("tbody", "");
  const more = drawFirst(body, run.costs.steps, MAX_STEPS, (step) => {
    const share = step.share > 0 ? track(run.rows[step.rows[0]].kind, 0, step.share) : "";
    const cells = [rowsButton(step), step.requests, step.time, step.tokens, step.cost, share];
    return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  });
  const head = element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title))));
  return [element("table", "", head, body), ...more];
}

function proofsContent() {
  const lines = run.statements.map(({ place, text, proved }) => {
    const badge = element("span", `badge ${proved ? "good" : "open"}`, proved ? "proved" : "checked only at run time");
    return element("li", "", badge, " ", place, element("pre", "", text));
  });
  const meaning = "A proved statement holds whatever the agents reply. Any other is checked when a run reaches it.";
  return lines.length > 0 ? [element("p", "quiet", meaning), element("ul", "statements", ...lines)] : [];
}

function aboutContent() {
  const input = run.input === null ? [] : [element("h3", "", "Input"), textBox(run.texts[run.input])];
  return [definitions(run.facts), ...input];
}

export function drawSections() {
  fillSection("items", itemsContent());
  fillSection("changes", changesContent());
  fillSection("costs", costsContent());
  fillSection("proofs", proofsContent());
  fillSection("about", aboutContent());
}
