// Finds the requests that contain every word of the search, and marks those words.

import { element, inputById } from "./dom.js";
import { run, verdictOf } from "./run.js";

/** A text with a great many matches would otherwise be slow to draw. */
const MAX_MARKS = 300;

/** Returns a regular expression for each word. It matches an accent whether or not that is a separate character. */
function searchWords() {
  const literal = (/** @type {string} */ word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const words = inputById("search").value.match(/\S+/g) ?? [];
  return words.map((word) => `${literal(word.normalize("NFC"))}|${literal(word.normalize("NFD"))}`);
}

export function isSearching() {
  return searchWords().length > 0;
}

/** @returns {(row: import("./run.js").Row) => boolean} */
export function searchFilter() {
  const tests = searchWords().map((word) => {
    const pattern = new RegExp(word, "i");
    const found = run.texts.map((text) => pattern.test(text));
    return (/** @type {import("./run.js").Row} */ row) =>
      row.parts.some(([, text]) => found[text]) ||
      row.diff.some((file) => found[file.text] || pattern.test(file.path)) ||
      [row.label, row.name, row.address, row.by, verdictOf(row), row.failed ? "failed" : ""].some((text) => pattern.test(text));
  });
  return (row) => tests.every((test) => test(row));
}

/**
 * Returns a text with a `mark` around each word of the search.
 * @param {string} text
 */
export function marked(text) {
  const fragment = document.createDocumentFragment();
  const words = searchWords();
  let end = 0;
  let marks = 0;
  for (const match of words.length > 0 ? text.matchAll(new RegExp(words.join("|"), "gi")) : []) {
    fragment.append(text.slice(end, match.index), element("mark", "", match[0]));
    end = match.index + match[0].length;
    if (++marks === MAX_MARKS) break;
  }
  fragment.append(text.slice(end));
  return fragment;
}
