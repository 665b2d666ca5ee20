// Shows everything about the selected request.

import { diffFiles } from "./diff.js";
import { byId, definitions, element } from "./dom.js";
import { run, toneOf, verdictOf } from "./run.js";
import { isSearching, marked } from "./search.js";

const OPEN_MERGE_LINES = 400;

/** @param {import("./run.js").Row | undefined} row */
export function drawDetails(row) {
  const frame = byId("detail");
  frame.replaceChildren(...(row ? detailsOf(row) : [element("p", "quiet", "No request to show.")]));
  frame.scrollTop = 0;
  const match = frame.querySelector("pre mark, .lines mark") ?? frame.querySelector("mark");
  if (!match) return;
  match.classList.add("current");
  const depth = match.getBoundingClientRect().bottom - frame.getBoundingClientRect().top;
  if (depth > frame.clientHeight / 2) frame.scrollTop = depth - frame.clientHeight / 3;
}

/** @param {import("./run.js").Row} row */
function detailsOf(row) {
  const verdict = row.failed && !row.verdict.startsWith("failed") ? `failed: ${verdictOf(row)}` : verdictOf(row);
  const facts = definitions([
    ["Outcome", element("span", toneOf(row), marked(verdict))],
    ["Item", row.label && marked(row.label)],
    ["Address", row.address === row.name ? "" : marked(row.address)],
    ["By", row.by && marked(row.by)],
    ["Began after", row.began],
    ["Time", row.time],
    ["Cost", row.cost],
    ["Tokens", row.tokens],
  ]);
  const parts = row.parts.flatMap(([title, text]) => [element("h4", "", title), element("pre", "", marked(run.texts[text]))]);
  const files = diffFiles(row.diff, isSearching() ? Infinity : OPEN_MERGE_LINES, marked);
  const diff = row.diff.length > 0 ? [element("h4", "", "Diff"), ...files] : [];
  return [element("h3", "code", marked(row.name)), facts, ...parts, ...diff];
}
