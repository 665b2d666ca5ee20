// Makes the steps of the diagram into buttons, and marks those at which the run ended or waits.

import { byId } from "./dom.js";
import { showRows } from "./requests.js";
import { run } from "./run.js";

/** @param {Element} node */
function activateNode(node) {
  const [step, box] = [Number(node.getAttribute("data-step")), node.querySelector("rect")];
  const name = node.querySelector("text")?.textContent ?? "";
  const show = () => showRows(name, run.rows.filter((row) => row.nodes.includes(step)));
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
 * @param {Element} node
 * @param {string} word
 */
function markNode(node, word) {
  const shape = (/** @type {string} */ tag, /** @type {object} */ attributes) => {
    const created = document.createElementNS(node.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
    return created;
  };
  if (node.classList.contains("marked")) return;
  const width = 7 * word.length + 8;
  const tag = shape("g", { class: "visits tag", transform: "translate(-14 -10)" });
  tag.append(shape("rect", { width, height: 15, rx: 7 }), Object.assign(shape("text", { x: width / 2, y: 11 }), { textContent: word }));
  node.classList.add("marked", word);
  node.append(tag);
}

export function drawRoute() {
  const frame = byId("picture");
  const picture = frame.querySelector("svg");
  if (!picture) return;
  const { width } = picture.viewBox.baseVal;
  picture.setAttribute("role", "group");
  byId("route").style.setProperty("--natural-width", `${width}px`);
  for (const node of picture.querySelectorAll("[data-step]")) activateNode(node);
  for (const problem of run.problems) {
    const node = picture.querySelector(`[data-step="${problem.node}"]`);
    if (node) markNode(node, problem.command ? "waiting" : run.state);
  }
  const { left, right } = (picture.querySelector(".marked") ?? picture).getBoundingClientRect();
  frame.scrollLeft = (left + right - frame.clientWidth) / 2 - frame.getBoundingClientRect().left;
}
