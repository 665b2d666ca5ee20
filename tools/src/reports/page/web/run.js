// Reads the run that the page embeds. A number in a field named `text`, `result` or `input` is an index into `texts`.

/** @typedef {{ time: string, cost: string, tokens: string }} Spending */
/** @typedef {{ path: string, added: number, removed: number, text: number }} FileDiff */
/** @typedef {{ place: string, text: string, proved: boolean }} Statement */
/** @typedef {Spending & { name: string, requests: string, share: number, rows: number[] }} StepCost */
/** @typedef {Spending & { name: string, outcome: string, tone: string, note: string, rows: number[], diff: FileDiff[] }} Item */
/** @typedef {{ name: string, summary: [string, string][], items: Item[] }} Block */

/**
 * @typedef {object} Problem
 * @property {string} title
 * @property {string} place
 * @property {number | null} text
 * @property {string} command
 * @property {number | null} row
 * @property {number | null} node
 */

/**
 * @typedef {object} RequestFields
 * @property {string} address
 * @property {string} name
 * @property {string} label
 * @property {number[]} nodes
 * @property {string} kind
 * @property {string} verdict
 * @property {boolean} failed
 * @property {boolean} retried
 * @property {boolean} plumbing
 * @property {boolean} critical
 * @property {string} by
 * @property {number} start
 * @property {number} end
 * @property {string} began
 * @property {[string, number][]} parts
 * @property {FileDiff[]} diff
 */

/** @typedef {RequestFields & Spending} Row */

/**
 * @typedef {object} Run
 * @property {string} plan
 * @property {string} state
 * @property {string} mock
 * @property {[string, string][]} figures
 * @property {Problem[]} problems
 * @property {{ purpose: string, command: string }[]} next_steps
 * @property {string[]} warnings
 * @property {number | null} result
 * @property {Block[]} blocks
 * @property {{ summary: string, files: FileDiff[], notes: string[], unmerged: string[] }} change
 * @property {Problem[]} absorbed
 * @property {Statement[]} statements
 * @property {{ measure: string, steps: StepCost[] }} costs
 * @property {[string, string][]} facts
 * @property {number | null} input
 * @property {Row[]} rows
 * @property {string[]} texts
 */

/** @type {Run} */
export const run = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** The length of the timeline in milliseconds. */
export const runLength = run.rows.reduce((latest, row) => Math.max(latest, row.end), 1);

/** @param {Row} row */
export function verdictOf(row) {
  return row.retried ? `${row.verdict}, retried` : row.verdict;
}

/** @param {Row} row */
export function toneOf(row) {
  if (row.failed) return row.retried ? "retried" : "bad";
  return ["unanswered", "running", "cut off"].includes(row.verdict) ? "open" : "quiet";
}
