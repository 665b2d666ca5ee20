// Draws the top of the page: how the run ended, what to type next, and a summary of each section.

import { button, byId, counted, definitions, drawFirst, element, formatCount, textBox } from "./dom.js";
import { showRows } from "./requests.js";
import { run } from "./run.js";
import { blockSummary, fillSection } from "./sections.js";

const MAX_PROBLEMS = 3;
const MAX_ABSORBED = 8;
const MAX_SUMMARIES = 6;
const MAX_LEAD_LENGTH = 200;

/** @type {Record<string, string>} */
const STATE_TONES = { done: "good", failed: "bad", blocked: "bad" };

/**
 * @param {string} purpose
 * @param {string} command
 */
function commandLine(purpose, command) {
  const code = element("code", "", command);
  const copy = button("", "Copy", () => {
    // If the browser refuses the clipboard, the command is at least selected.
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(
      () => copy.replaceChildren("Copied"),
      () => copy.replaceChildren("Selected"),
    );
  });
  return element("div", "next", element("p", "purpose", purpose), element("div", "command", code, copy));
}

/**
 * Returns the first line of a message, and the others in a box that starts at its end, where a traceback has the error.
 * @param {string} message
 */
function failureText(message) {
  const [first, ...rest] = message.trimEnd().split("\n");
  if (first.length > MAX_LEAD_LENGTH) return [textBox(message)];
  const tail = Object.assign(element("div", "box tail", element("pre", "", rest.join("\n"))), { tabIndex: 0 });
  return [element("p", "lead code", first), ...(rest.length > 0 ? [tail] : [])];
}

/**
 * @param {import("./run.js").Problem} problem
 * @param {string} heading
 * @param {HTMLElement[]} commands
 */
function problemView({ title, place, text, command, row }, heading, commands = []) {
  const head = element("div", "head", element(heading, "", title));
  if (place) head.append(element("span", "quiet code", place));
  if (row !== null) head.append(button("link", "Show the request", () => showRows("", run.rows, run.rows[row])));
  const explanation = text === null ? [] : command ? [textBox(run.texts[text])] : failureText(run.texts[text]);
  return element("div", "problem", head, ...explanation, ...(command ? [commandLine("to answer", command)] : []), ...commands);
}

/**
 * @param {string} section
 * @param {string} title
 * @param {(string | Node)[]} content
 */
function summaryLine(section, title, ...content) {
  const link = Object.assign(element("a", "", title), { href: `#${section}` });
  return element("li", "", link, " ", element("span", "", ...content));
}

function summaries() {
  const list = element("ul", "summaries");
  const more = drawFirst(list, run.blocks, MAX_SUMMARIES, (block) => summaryLine("items", block.name, ...blockSummary(block)));
  const rest = element("ul", "summaries");
  const { summary, files, unmerged } = run.change;
  const left = unmerged.length > 0 ? ["; ", element("span", "open", `${counted(unmerged.length, "diff")} not merged`)] : [];
  if (files.length + unmerged.length > 0) rest.append(summaryLine("changes", "Changes", summary, ...left));
  if (run.absorbed.length > 0) {
    rest.append(summaryLine("absorbed", "Absorbed", element("span", "open", `The run continued after ${counted(run.absorbed.length, "failure")}`)));
  }
  if (run.statements.length > 0) {
    const proved = run.statements.filter((statement) => statement.proved).length;
    const checked = run.statements.length - proved;
    const others = checked > 0 ? `, ${formatCount(checked)} checked only at run time` : "";
    rest.append(summaryLine("proofs", "Proofs", `${counted(proved, "statement")} proved${others}`));
  }
  return [list, ...more, rest];
}

function drawHeader() {
  document.title = `${run.plan}: ${run.state} · planc`;
  byId("plan").textContent = run.plan;
  byId("state").textContent = run.state;
  Object.assign(byId("mock"), { textContent: run.mock, hidden: !run.mock });
  byId("figures").append(definitions(run.figures));
  document.body.style.setProperty("--state", `var(--${STATE_TONES[run.state] ?? "open"})`);
}

export function drawOutcome() {
  drawHeader();
  const commands = run.next_steps.map(({ purpose, command }) => commandLine(purpose, command));
  const warnings = run.warnings.map((warning) => element("p", "open", warning));
  if (run.problems.length > 0) {
    const list = element("div", "");
    const more = drawFirst(list, run.problems, MAX_PROBLEMS, (it) => problemView(it, "h2", it === run.problems[0] ? commands : []));
    byId("outcome").append(list, ...more, ...summaries(), ...warnings);
  } else {
    const result = run.result === null ? [] : [element("h3", "purpose", "Result"), textBox(run.texts[run.result])];
    byId("outcome").append(element("h2", "", "Done"), ...summaries(), ...warnings, ...commands, ...result);
  }
  const absorbed = element("div", "");
  const more = drawFirst(absorbed, run.absorbed, MAX_ABSORBED, (problem) => problemView(problem, "h3"));
  fillSection("absorbed", run.absorbed.length > 0 ? [absorbed, ...more] : []);
}
