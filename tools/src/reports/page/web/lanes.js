// Draws all requests over time, with those that ran at once in separate lanes.

import { byId } from "./dom.js";
import { run, runLength } from "./run.js";

const lanes = assignLanes();

/** Each row gets the first lane that is free when it starts. */
function assignLanes() {
  /** @type {number[]} */
  const busyUntil = [];
  /** @type {Map<import("./run.js").Row, number>} */
  const of = new Map();
  for (const row of run.rows) {
    const free = busyUntil.findIndex((until) => until <= row.start);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = row.end;
    of.set(row, lane);
  }
  return { of, count: Math.max(busyUntil.length, 1) };
}

/** @param {import("./run.js").Row[]} rows */
export function drawLanes(rows) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
  canvas.style.height = `${Math.min(8 + 12 * lanes.count, 72)}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const [context, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
  if (!context) return;
  const names = ["accent", "bad", ...new Set(rows.map((row) => row.kind))];
  const colours = new Map(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const [scale, height] = [(canvas.width - 2) / runLength, canvas.height / lanes.count];
  for (const row of rows) {
    const [x, y] = [row.start * scale, (lanes.of.get(row) ?? 0) * height];
    const width = Math.max((row.end - row.start) * scale - 1, 1);
    context.fillStyle = colours.get(row.failed ? "bad" : row.kind) ?? "";
    context.fillRect(x, y + height * 0.15, width, height * 0.55);
    context.fillStyle = colours.get("accent") ?? "";
    if (row.critical) context.fillRect(x, y + height * 0.75, width, Math.min(height * 0.2, 2 * devicePixelRatio));
  }
}

/**
 * Returns the row that is nearest to a click on the lanes.
 * @param {import("./run.js").Row[]} rows
 * @param {MouseEvent} click
 */
export function nearestInLanes(rows, click) {
  const { clientWidth, clientHeight } = byId("lanes");
  const distance = (/** @type {import("./run.js").Row} */ row) => {
    const [from, to] = [row.start, row.end].map((time) => (time / runLength) * clientWidth);
    const middle = (((lanes.of.get(row) ?? 0) + 0.5) / lanes.count) * clientHeight;
    return Math.max(from - click.offsetX, click.offsetX - to, 0) + Math.abs(middle - click.offsetY);
  };
  return rows.reduce((best, row) => (distance(row) < distance(best) ? row : best), rows[0]);
}
