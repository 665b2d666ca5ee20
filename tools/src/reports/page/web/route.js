// Makes the steps of the diagram into buttons, and marks those at which the run ended or waits.

import { byId } from "./dom.js";
import { showRows } from "./requests.js";
import { run } from "./run.js";

/** @param {Element} figure */
function activateFigure(figure) {
  const [step, box] = [Number(figure.getAttribute("data-step")), figure.querySelector("rect")];
  const name = figure.querySelector("text")?.textContent ?? "";
  const show = () => showRows(name, run.rows.filter((row) => row.figures.includes(step)));
  for (const [key, value] of Object.entries({ role: "button", tabindex: "0", "aria-label": `Requests of ${name}` })) {
    box?.setAttribute(key, value);
  }
  box?.addEventListener("click", show);
  box?.addEventListener("keydown", (press) => {
    if (press.key !== "Enter" && press.key !== " ") return;
    press.preventDefault();
    show();
  });
}

/**
 * Adds a tag with a word to a step, so that the mark does not depend on colour.
 * @param {Element} figure
 * @param {string} word
 */
function markFigure(figure, word) {
  const shape = (/** @type {string} */ tag, /** @type {object} */ attributes) => {
    const created = document.createElementNS(figure.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
    return created;
  };
  if (figure.classList.contains("marked")) return;
  const width = 7 * word.length + 8;
  const tag = shape("g", { class: "visits tag", transform: "translate(-14 -10)" });
  tag.append(shape("rect", { width, height: 15, rx: 7 }), Object.assign(shape("text", { x: width / 2, y: 11 }), { textContent: word }));
  figure.classList.add("marked", word);
  figure.append(tag);
}

export function drawRoute() {
  const frame = byId("picture");
  const picture = frame.querySelector("svg");
  if (!picture) return;
  const { width } = picture.viewBox.baseVal;
  picture.setAttribute("role", "group");
  byId("route").style.setProperty("--natural-width", `${width}px`);
  for (const figure of picture.querySelectorAll("[data-step]")) activateFigure(figure);
  for (const problem of run.problems) {
    const figure = picture.querySelector(`[data-step="${problem.figure}"]`);
    if (figure) markFigure(figure, problem.command ? "waiting" : run.state);
  }
  const { left, right } = (picture.querySelector(".marked") ?? picture).getBoundingClientRect();
  frame.scrollLeft = (left + right - frame.clientWidth) / 2 - frame.getBoundingClientRect().left;
}
