// Draws diffs, one file at a time.

import { drawFirst, element, formatCount } from "./dom.js";
import { run } from "./run.js";

const MAX_FILES = 12;
const MAX_LINES = 2000;

/** @type {Record<string, string>} */
const LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk", " ": "" };

/**
 * Returns the files of a diff. They start open as long as they have at most `room` changed lines together.
 * @param {import("./run.js").FileDiff[]} files
 * @param {number} room
 * @param {(text: string) => string | Node} decorate
 */
export function diffFiles(files, room, decorate = (text) => text) {
  const list = element("div", "files");
  let left = room;
  const more = drawFirst(list, files, MAX_FILES, (file) => {
    // The header of a file takes as much room as several lines.
    left -= file.added + file.removed + 25;
    return diffFile(file, left >= 0 || files.length === 1, decorate);
  });
  return [list, ...more];
}

/**
 * @param {import("./run.js").FileDiff} file
 * @param {boolean} open
 * @param {(text: string) => string | Node} decorate
 */
function diffFile(file, open, decorate) {
  const counts = [element("span", "good", `+${formatCount(file.added)}`), " ", element("span", "bad", `−${formatCount(file.removed)}`)];
  const summary = element("summary", "", element("span", "path", decorate(file.path)), " ", element("span", "counts", ...counts));
  const details = element("details", "file", summary);
  const fill = () => {
    if (details.childElementCount > 1) return;
    const body = element("div", "lines");
    const lines = run.texts[file.text].replace(/\n$/, "").split("\n");
    const more = drawFirst(body, lines, MAX_LINES, (line) => element("div", LINE_CLASSES[line[0]] ?? "quiet", decorate(line)));
    details.append(body, ...more);
  };
  if (open) fill();
  return Object.assign(details, { open, ontoggle: fill });
}

/**
 * Opens the closed files inside an element at once. The browser would report that they have opened only later.
 * @param {HTMLElement} parent
 */
export function openFiles(parent) {
  for (const file of parent.querySelectorAll("details.file:not([open])")) {
    file.setAttribute("open", "");
    file.dispatchEvent(new Event("toggle"));
  }
}
