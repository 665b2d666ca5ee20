// Draws the run that #data describes. Its strings are inserted into the page only as text, never as markup.

/**
 * @typedef {object} Row
 * @property {string} address
 * @property {string} label
 * @property {string} step
 * @property {number[]} figures
 * @property {string} kind
 * @property {string} verdict
 * @property {boolean} wrong
 * @property {boolean} critical
 * @property {string} by
 * @property {number} start
 * @property {number} end
 * @property {number | null} cost
 * @property {number} tokens
 * @property {[string, number][]} parts
 */

/**
 * @typedef {object} Run
 * @property {string} plan
 * @property {string} state
 * @property {boolean} simulated
 * @property {[string, string][]} facts
 * @property {[string, string][]} parts
 * @property {string[]} texts
 * @property {Row[]} rows
 */

const ROW_HEIGHT = 24;
const MAX_COST_ROWS = 200;

/** @type {Run} */
const run = JSON.parse(byId("data").textContent ?? "");
const length = run.rows.reduce((latest, row) => Math.max(latest, row.end), 1);
const centsSuffice = run.rows.every((row) => Math.round((row.cost ?? 0) * 1e6) % 1e4 === 0);
const lanes = assignLanes();

/** @type {{ shown: Row[], selected: Row | undefined, within: (row: Row) => boolean }} */
const view = { shown: run.rows, selected: undefined, within: () => true };

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function input(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {Row} row */
function nameOf(row) {
  return row.label ? `${row.address} (${row.label})` : row.address;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
function element(tag, className, ...children) {
  const created = Object.assign(document.createElement(tag), { className });
  created.append(...children);
  return created;
}

/** @param {number} millis */
function formatDuration(millis) {
  const [seconds, minutes] = [Math.floor(millis / 1000), Math.floor(millis / 60000)];
  const rest = (/** @type {number} */ count) => String(count % 60).padStart(2, "0");
  if (millis < 1000) return `${millis}ms`;
  if (minutes < 1) return `${(millis / 1000).toFixed(1)}s`;
  return minutes < 60 ? `${minutes}m${rest(seconds)}s` : `${Math.floor(minutes / 60)}h${rest(minutes)}m`;
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * @param {Row[]} rows
 * @param {(row: Row) => number} measure
 */
function sum(rows, measure) {
  return rows.reduce((total, row) => total + measure(row), 0);
}

/**
 * Formats the total cost. A call whose cost is unknown is not counted as free.
 * @param {Row[]} rows
 */
function cost(rows) {
  const known = sum(rows, (row) => row.cost ?? 0);
  const unknown = rows.some((row) => row.cost === null && (row.kind === "reader" || row.kind === "writer"));
  if (rows.every((row) => row.cost === null)) return unknown ? "unknown" : "";
  return `${unknown ? "over " : ""}$${known.toFixed(centsSuffice ? 2 : 4)}`;
}

/**
 * @param {string} kind
 * @param {number} from
 * @param {number} share
 */
function track(kind, from, share) {
  const bar = element("div", "bar");
  Object.assign(bar.style, { left: `${100 * from}%`, width: `${100 * share}%`, background: `var(--${kind})` });
  return element("div", "track", bar);
}

/** @param {[string, string][]} facts */
function definitions(facts) {
  const given = facts.filter(([, fact]) => fact !== "");
  return given.map(([name, fact]) => element("div", "", element("dt", "", name), element("dd", "", fact)));
}

/** @param {[string, string][]} parts */
function texts(parts) {
  return parts.flatMap(([title, text]) => [element("h3", "", title), element("pre", "", text)]);
}

function drawHeader() {
  document.title = `${run.plan} · planc`;
  byId("plan").textContent = run.plan;
  byId("state").textContent = run.state;
  byId("state").classList.add(run.state);
  byId("simulated").hidden = !run.simulated;
  byId("facts").append(...definitions(run.facts));
  byId("outcome").append(...texts(run.parts));
  const critical = run.rows.filter((row) => row.critical);
  byId("path").textContent = `critical path: ${formatCount(critical.length)} of ${formatCount(run.rows.length)}, over ${formatDuration(length)}`;
}

/** Shrinks the diagram to fit its frame, but not so far that its text becomes unreadable. */
function fitPicture() {
  const [frame, picture] = [byId("picture"), document.querySelector("svg")];
  if (!picture) return;
  const { width, height } = picture.viewBox.baseVal;
  const room = Number.parseFloat(getComputedStyle(frame).maxHeight);
  const scale = Math.max(Math.min(1, frame.clientWidth / width, room / height), 0.7);
  Object.assign(picture.style, { width: `${Math.floor(width * scale)}px`, height: `${Math.floor(height * scale)}px` });
}

function drawCosts() {
  const priced = run.rows.some((row) => row.cost);
  const weigh = (/** @type {Row} */ row) => (priced ? (row.cost ?? 0) : row.end - row.start);
  const steps = [...Map.groupBy(run.rows, (row) => row.step)].map(([name, rows]) => ({ name, rows, weight: sum(rows, weigh) }));
  steps.sort((one, two) => two.weight - one.weight);
  const rest = steps.splice(MAX_COST_ROWS);
  const others = rest.flatMap((step) => step.rows);
  if (rest.length > 0) steps.push({ name: `${formatCount(rest.length)} more`, rows: others, weight: sum(others, weigh) });
  const whole = sum(run.rows, weigh) || 1;
  byId("share").textContent = priced ? "Share of cost" : "Share of time";
  for (const { name, rows, weight } of steps) {
    const [time, tokens] = [sum(rows, (row) => row.end - row.start), sum(rows, (row) => row.tokens)];
    const share = weight > 0 ? track(rows[0].kind, 0, weight / whole) : "";
    const cells = [name, formatCount(rows.length), formatDuration(time), tokens ? formatCount(tokens) : "", cost(rows), share];
    const line = element("tr", "", ...cells.map((cell) => element("td", "", cell)));
    const members = new Set(rows);
    line.title = name;
    line.onclick = () => narrow(name, (row) => members.has(row));
    byId("costs").append(line);
  }
}

/** Each row gets the first lane that is free when it starts. */
function assignLanes() {
  /** @type {number[]} */
  const busyUntil = [];
  /** @type {Map<Row, number>} */
  const of = new Map();
  for (const row of run.rows) {
    const free = busyUntil.findIndex((until) => until <= row.start);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = row.end;
    of.set(row, lane);
  }
  return { of, count: Math.max(busyUntil.length, 3) };
}

function drawLanes() {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const [context, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
  if (!context) return;
  const colours = new Map(["accent", ...new Set(run.rows.map((row) => row.kind))].map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const [scale, height] = [(canvas.width - 2) / length, canvas.height / lanes.count];
  for (const row of view.shown) {
    const [x, y] = [row.start * scale, (lanes.of.get(row) ?? 0) * height];
    const width = Math.max((row.end - row.start) * scale - 1, 1);
    context.fillStyle = colours.get(row.kind) ?? "";
    context.fillRect(x, y + height * 0.15, width, height * 0.55);
    context.fillStyle = colours.get("accent") ?? "";
    if (row.critical) context.fillRect(x, y + height * 0.7, width, Math.min(height * 0.25, 3 * devicePixelRatio));
  }
}

/** @param {MouseEvent} click */
function selectInLanes(click) {
  const { clientWidth, clientHeight } = byId("lanes");
  const distance = (/** @type {Row} */ row) => {
    const [from, to] = [row.start, row.end].map((time) => (time / length) * clientWidth);
    const middle = (((lanes.of.get(row) ?? 0) + 0.5) / lanes.count) * clientHeight;
    return Math.max(from - click.offsetX, click.offsetX - to, 0) + Math.abs(middle - click.offsetY);
  };
  select(view.shown.reduce((best, row) => (distance(row) < distance(best) ? row : best), view.shown[0]));
}

/** Creates elements only for the visible rows, so that a long run scrolls quickly. */
function drawRows() {
  const list = byId("list");
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const lines = view.shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1).map((row, offset) => {
    const line = element(
      "div",
      `row${row.critical ? " critical" : ""}${row.wrong ? " wrong" : ""}`,
      element("span", "", nameOf(row)),
      track(row.kind, row.start / length, (row.end - row.start) / length),
      element("span", "time", formatDuration(row.end - row.start)),
      element("span", "verdict", row.verdict),
    );
    Object.assign(line, { title: nameOf(row), role: "option", ariaSelected: String(row === view.selected) });
    line.style.top = `${(first + offset) * ROW_HEIGHT}px`;
    line.onclick = () => select(row);
    return line;
  });
  byId("rows").replaceChildren(...lines);
}

/** @param {Row | undefined} row */
function select(row) {
  view.selected = row;
  const [list, top] = [byId("list"), row ? view.shown.indexOf(row) * ROW_HEIGHT : 0];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  drawRows();
  byId("detail").replaceChildren(...(row ? details(row) : [element("h3", "", "No request to show.")]));
  byId("detail").scrollTop = 0;
}

/** @param {Row} row */
function details(row) {
  const facts = definitions([
    ["outcome", row.verdict],
    ["by", row.by],
    ["began after", formatDuration(row.start)],
    ["took", formatDuration(row.end - row.start)],
    ["cost", cost([row])],
    ["tokens", row.tokens ? formatCount(row.tokens) : ""],
  ]);
  const parts = texts(row.parts.map(([title, index]) => [title, run.texts[index]]));
  return [element("h2", "", nameOf(row)), element("dl", "", ...facts), ...parts];
}

function filter() {
  const words = input("search").value;
  const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const found = run.texts.map((text) => pattern.test(text));
  const [critical, wrong] = [input("only-critical").checked, input("only-wrong").checked];
  const matches = (/** @type {Row} */ row) => pattern.test(nameOf(row)) || row.parts.some(([, index]) => found[index]);
  view.shown = run.rows.filter((row) => view.within(row) && (row.critical || !critical) && (row.wrong || !wrong) && matches(row));
  byId("count").textContent = `${formatCount(view.shown.length)} shown`;
  byId("rows").style.height = `${view.shown.length * ROW_HEIGHT}px`;
  drawLanes();
  select(view.shown.find((row) => row === view.selected) ?? view.shown[0]);
}

/**
 * @param {string} name
 * @param {(row: Row) => boolean} within
 */
function narrow(name, within) {
  view.within = within;
  Object.assign(byId("chosen"), { hidden: name === "", textContent: `× ${name}`, title: "Show all steps" });
  filter();
  byId("timeline").scrollIntoView({ block: "nearest" });
}

/** @param {MouseEvent} click */
function narrowToFigure(click) {
  const figure = /** @type {Element} */ (click.target).closest("[data-step]");
  const step = Number(figure?.getAttribute("data-step"));
  if (figure) narrow(figure.querySelector("text")?.textContent ?? "", (row) => row.figures.includes(step));
}

/** @param {KeyboardEvent} press */
function move(press) {
  const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[press.key];
  if (by === undefined || !view.selected) return;
  press.preventDefault();
  select(view.shown[Math.max(0, Math.min(view.shown.indexOf(view.selected) + by, view.shown.length - 1))]);
}

function redraw() {
  fitPicture();
  drawLanes();
  drawRows();
}

drawHeader();
drawCosts();
fitPicture();
filter();
byId("filters").oninput = filter;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("chosen").onclick = () => narrow("", () => true);
byId("picture").onclick = narrowToFigure;
byId("lanes").onclick = selectInLanes;
byId("list").onscroll = drawRows;
byId("list").onkeydown = move;
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
