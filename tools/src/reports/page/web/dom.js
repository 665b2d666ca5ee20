// Builds elements. Strings are inserted into the page only as text, never as markup.

/** @typedef {string | Node} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const created = document.createElement(tag);
  if (className) created.className = className;
  created.append(...children);
  return created;
}

/**
 * @param {string} className
 * @param {Child} content
 * @param {() => void} onclick
 */
export function button(className, content, onclick) {
  return Object.assign(element("button", className, content), { type: "button", onclick });
}

/**
 * Returns a text in a box of limited height, which the keyboard can scroll.
 * @param {string} text
 */
export function textBox(text) {
  return Object.assign(element("pre", "box", text), { tabIndex: 0 });
}

/**
 * Returns a definition list of the facts that are not empty.
 * @param {[string, Child][]} facts
 */
export function definitions(facts) {
  const given = facts.filter(([, fact]) => fact !== "");
  return element("dl", "", ...given.map(([name, fact]) => element("div", "", element("dt", "", name), element("dd", "", fact))));
}

/**
 * @param {string} kind
 * @param {number} from
 * @param {number} share
 */
export function track(kind, from, share) {
  const bar = element("div", "bar");
  Object.assign(bar.style, { left: `${100 * from}%`, width: `${100 * share}%`, background: `var(--${kind})` });
  return element("div", "track", bar);
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Draws the first entries of a list into `parent`. Returns a button for the others, if there are any.
 * @template Entry
 * @param {HTMLElement} parent
 * @param {Entry[]} entries
 * @param {number} most
 * @param {(entry: Entry) => HTMLElement} draw
 * @returns {HTMLElement[]}
 */
export function drawFirst(parent, entries, most, draw) {
  parent.append(...entries.slice(0, most).map((entry) => draw(entry)));
  if (entries.length <= most) return [];
  const more = button("more", `Show all ${formatCount(entries.length)}`, () => {
    for (const entry of entries.slice(most)) parent.append(draw(entry));
    const first = parent.children[most];
    if (document.activeElement === more && first instanceof HTMLElement) focusAt(first);
    more.remove();
  });
  return [more];
}

/**
 * Moves the focus to an element that is not a control, so that Tab continues from there.
 * @param {HTMLElement} target
 */
export function focusAt(target) {
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
