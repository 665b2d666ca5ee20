// Tests the HTML report in headless Chromium, at the widths of a desktop and of a phone.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { rmSync } from "node:fs";
import { after, describe, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { reportOf, scratch } from "./runs.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {import("./runs.js").RunName} RunName */

const DESKTOP = { width: 1280, height: 720 };
const TABLET = { width: 1024, height: 640 };
const PHONE = { width: 360, height: 640 };

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * Adds a test of one run's page. It also fails if the page reports an error or requests anything.
 * @param {string} title
 * @param {RunName} name
 * @param {{ width: number, height: number }} viewport
 * @param {(page: Page) => Promise<void>} check
 */
function pageTest(title, name, viewport, check) {
  test(title, async () => {
    const { url } = reportOf(name);
    const page = await browser.newPage({ viewport, hasTouch: viewport === PHONE });
    /** @type {string[]} */
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => complaints.push(message.text()));
    page.on("request", (request) => request.url() === url || complaints.push(request.url()));
    try {
      await page.goto(url);
      assert.deepEqual(complaints, []);
      await check(page);
      assert.deepEqual(complaints, []);
    } finally {
      await page.close();
    }
  });
}

/**
 * Asserts that an element is wholly in the window, and that nothing clips or covers its first line.
 * @param {Locator} locator
 */
async function assertInView(locator) {
  const isInView = await locator.evaluate((element) => {
    const [{ top, bottom, left, right }, [first]] = [element.getBoundingClientRect(), element.getClientRects()];
    const seen = document.elementFromPoint(first.left + first.width / 2, first.top + first.height / 2);
    return top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth && element.contains(seen);
  });
  assert(isInView, `${locator} is not in view`);
}

/** @param {Locator} locator */
async function textOf(locator) {
  // biome-ignore lint/performance/useDomNodeTextContent: the tests compare what a reader sees.
  return (await locator.innerText()).replace(/\s+/g, " ").trim();
}

/**
 * @param {Page} page
 * @param {string} name
 */
function figure(page, name) {
  return textOf(page.locator(`#figures dt:text-is("${name}") + dd`));
}

/**
 * Returns the texts of a step of the diagram, such as its count of visits.
 * @param {Page} page
 * @param {string} name
 */
function badgesOf(page, name) {
  return page.locator(`[data-step]:has(> text.name:text-is("${name}")) > .visits`).allTextContents();
}

/**
 * Presses Tab until an element has the focus.
 * @param {Page} page
 * @param {Locator} target
 */
async function tabTo(page, target) {
  const element = await target.elementHandle();
  for (let presses = 0; presses < 120; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((it) => it === document.activeElement, element)) return;
  }
  assert.fail(`Tab does not reach ${target}`);
}

for (const viewport of [DESKTOP, TABLET, PHONE]) {
  describe(`the first screen at ${viewport.width} px`, () => {
    pageTest("sums up a fan-out and names the items that failed", "migrate", viewport, async (page) => {
      const summary = page.locator(".summaries li").first();
      const lost = "src/billing/handlers/invoice_07.py, src/billing/handlers/invoice_41.py";
      assert.equal(await textOf(summary), `files 58 merged (3 on a retry), 2 failed: ${lost}`);
      await assertInView(summary);
    });

    pageTest("has the cause of a failure and the command, and the step is marked and selected", "failed", viewport, async (page) => {
      assert.equal(await textOf(page.locator("#outcome h2")), "Failed at publish");
      assert.match(await textOf(page.locator("#outcome .lead")), /^step `publish` did not pass/);
      assert.match(await textOf(page.locator("#outcome .box")), /KeyError: token$/);
      const [box, text] = await Promise.all([".box", ".box pre"].map((part) => page.locator(`#outcome ${part}`).boundingBox()));
      assert(box && text && Math.abs(box.y + box.height - text.y - text.height) < 1, "the end of the traceback is hidden");
      assert.match(await textOf(page.locator("#outcome code")), /^planc resume \S+$/);
      await assertInView(page.locator("#outcome .box"));
      await assertInView(page.locator("#outcome code"));
      assert.deepEqual(await badgesOf(page, "publish"), ["×1", "failed"]);
      assert.deepEqual(await badgesOf(page, "announce"), []);
      assert.match(await textOf(page.getByRole("option", { selected: true })), /^publish exit 1/);
    });

    pageTest("has an open question and its answer, and the step is marked and selected", "waiting", viewport, async (page) => {
      assert.match(await textOf(page.locator("#outcome")), /^Waiting for an answer at gate .*Publish this\?/);
      assert.match(await textOf(page.locator("#outcome code")), /^planc resume \S+ --answer gate=\w+$/);
      await assertInView(page.locator("#outcome code"));
      assert.deepEqual(await badgesOf(page, "gate"), ["×1", "waiting"]);
      assert.match(await textOf(page.getByRole("option", { selected: true })), /^gate unanswered/);
    });
  });
}

for (const viewport of [DESKTOP, PHONE]) {
  describe(`at ${viewport.width} px`, () => {
    pageTest("an item that passed on a retry differs from a lost one", "migrate", viewport, async (page) => {
      const item = (/** @type {string} */ name) => page.locator(".item", { hasText: `invoice_${name}.py` });
      const outcomes = await Promise.all(["07", "13", "00"].map((name) => textOf(item(name).locator(".badge"))));
      assert.deepEqual(outcomes, ["failed", "merged on a retry", "merged"]);
      assert.match(await textOf(item("07").locator(".note")), /SyntaxError/);
      await item("13").getByRole("button", { name: "1 file" }).click();
      assert.equal(await textOf(item("13").locator(".removed")), '-print("start")');
      await page.getByRole("button", { name: "Show all 60" }).click();
      assert.equal(await page.locator(".item").count(), 60);
      await item("13").locator("button.code").click();
      assert.deepEqual(await page.locator(".row .verdict").allInnerTexts(), ["ok", "exit 1, retried", "ok", "ok", "ok"]);
    });

    pageTest("a file's name finds its test and its merge, which shows the item and the diff", "migrate", viewport, async (page) => {
      await page.locator("#search").fill("invoice_22");
      assert.deepEqual(await page.locator(".row .clipped + .clipped").allInnerTexts(), ["files[22]/edit", "files[22]/test", "files[22]:merge"]);
      await page.getByRole("option").last().click();
      await assertInView(page.locator("#detail h3"));
      assert.match(await textOf(page.locator("#detail dl")), /Item src\/billing\/handlers\/invoice_22\.py/);
      assert.equal(await textOf(page.locator("#detail summary")), "src/billing/handlers/invoice_22.py +3 −1");
      assert.equal(await textOf(page.locator("#detail .added").first()), "+import logging");
    });

    pageTest("the final diff has a place of its own, in colour", "develop", viewport, async (page) => {
      await page.locator(".summaries").getByRole("link", { name: "Changes" }).click();
      await assertInView(page.locator("#changes h2"));
      const printed = reportOf("develop").project.planc(0, "show", "last", "--diff");
      const shown = await page.locator("#changes :is(.added, .removed)").allTextContents();
      assert.deepEqual(shown, printed.match(/^[+-](?![+-]{2} ).*/gm));
      assert(shown.includes('+    return f"Hello, {name}!"') && !shown.join().includes("first attempt"));
      const colour = (/** @type {string} */ kind) => page.locator(kind).first().evaluate((line) => getComputedStyle(line).backgroundColor);
      assert.notEqual(await colour("#changes .added"), await colour("#changes .removed"));
      await page.getByRole("button", { name: "Requests of review" }).click();
      assert.equal(await textOf(page.locator("#detail h3")), "review@2");
    });

    pageTest("Down and Enter go to the next match, which is marked and in view", "develop", viewport, async (page) => {
      await page.keyboard.press("/");
      await page.keyboard.type("Needle ");
      assert.equal(await textOf(page.locator("#count")), "1 of 2");
      for (const [key, name] of [["ArrowDown", "implement"], ["Enter", "orient"], ["ArrowUp", "implement"]]) {
        await page.keyboard.press(key);
        assert.equal(await textOf(page.locator("#detail h3")), name);
        assert.equal(await textOf(page.locator("mark.current")), "needle");
        await assertInView(page.locator("mark.current"));
      }
    });

    pageTest("the search covers outcomes and agents", "migrate", viewport, async (page) => {
      for (const [words, count] of [["failed", "7"], ["builder", "65"], ["builder invoice_07 ", "2"]]) {
        await page.locator("#search").fill(words);
        assert.match(await textOf(page.locator("#count")), new RegExp(` of ${count}$`));
      }
      await page.locator("#search").fill("(.*");
      await page.keyboard.press("Enter");
      assert.equal(await textOf(page.locator("#count")), "No match");
    });

    pageTest("the keyboard reaches items, requests, steps and costs", "migrate", viewport, async (page) => {
      await tabTo(page, page.locator(".item button.code").first());
      await page.keyboard.press("Enter");
      await page.keyboard.press("ArrowUp");
      assert.equal(await textOf(page.locator("#detail h3")), "files[7]@2/edit");
      await tabTo(page, page.getByRole("button", { name: "Requests of test" }));
      await page.keyboard.press("Space");
      assert.equal(await textOf(page.locator("#count")), "65 of 65");
      await tabTo(page, page.locator("#costs").getByRole("button", { name: "notes" }));
      await page.keyboard.press("Enter");
      assert.equal(await textOf(page.locator("#detail h3")), "notes");
      await assertInView(page.locator("#detail h3"));
    });

    for (const name of /** @type {RunName[]} */ (["migrate", "conflicts", "develop", "cached", "failed", "waiting"])) {
      pageTest(`the page of \`${name}\` fits, and is accessible in light and dark`, name, viewport, async (page) => {
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
        await page.evaluate(axe.source);
        for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
          await page.emulateMedia({ colorScheme });
          /** @type {axe.AxeResults} */
          const { violations } = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'] })");
          assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)), []);
          const folder = process.env.PLANC_SCREENSHOTS;
          if (folder) await page.screenshot({ path: `${folder}/${name}-${viewport.width}-${colorScheme}.png`, fullPage: true });
        }
      });
    }
  });
}

pageTest("on a phone, the end of a name shows, and a tapped request comes into view", "migrate", PHONE, async (page) => {
  const row = page.getByRole("option").nth(1);
  await row.evaluate((line) => line.scrollIntoView({ block: "end" }));
  const [frame, text] = await Promise.all([".clipped", "bdi"].map((part) => row.locator(part).first().boundingBox()));
  assert(frame && text && frame.width > 180 && text.x + text.width <= frame.x + frame.width + 1);
  await row.tap();
  await assertInView(page.locator("#detail h3"));
});

pageTest("a block with six conflicts ran once, and each is listed", "conflicts", DESKTOP, async (page) => {
  assert.deepEqual([await badgesOf(page, "versions"), await badgesOf(page, "bump")], [["×1"], ["×7"]]);
  assert.match(await textOf(page.locator(".summaries").first()), /^versions 1 merged, 6 failed: (\w+, ){4}\w+ and 1 more$/);
  assert.match(await textOf(page.locator("#outcome")), /6 diffs not merged.* after 6 failures/);
  assert.deepEqual([await page.locator(".unmerged li").count(), await page.locator("#absorbed .problem").count()], [6, 6]);
});

pageTest("a filter still applies after the reader comes back", "migrate", DESKTOP, async (page) => {
  await page.getByRole("checkbox", { name: "failed" }).check();
  await page.locator("#search").fill("invoice_07");
  await page.goto("about:blank");
  await page.goBack();
  assert(await page.getByRole("checkbox", { name: "failed" }).isChecked());
  await page.locator("#count", { hasText: "1 of 2" }).waitFor();
});

pageTest("the header agrees with the rest of the page and with the terminal", "migrate", DESKTOP, async (page) => {
  assert.equal(await figure(page, "Requests"), "190 (66 agent calls)");
  assert.equal(await textOf(page.locator("#count")), "1 of 190");
  assert.equal(await figure(page, "Failed requests"), "7 (5 retried)");
  await page.getByRole("checkbox", { name: "failed" }).check();
  assert.equal(await page.getByRole("option").count(), 7);
  assert.equal(await page.getByRole("option").filter({ hasText: "retried" }).count(), 5);
  const [time, cost, tokens] = await Promise.all(["Time", "Cost", "Tokens"].map((name) => figure(page, name)));
  const printed = reportOf("migrate").project.planc(0, "show", "last");
  assert(printed.includes(`${time} · 66 calls · ${cost} · ${tokens} tokens`), printed);
});

pageTest("a figure has one format wherever it appears", "failed", DESKTOP, async (page) => {
  const cells = await page.locator("#costs tr", { hasText: "draft" }).locator("td").allInnerTexts();
  assert.deepEqual([await figure(page, "Tokens"), await figure(page, "Cost")], cells.slice(3, 5));
  await page.getByRole("option").first().click();
  assert((await textOf(page.locator("#detail dl"))).endsWith(`Time ${cells[2]} Cost ${cells[4]} Tokens ${cells[3]}`));
});

pageTest("the route of `develop` is whole and legible, with a legend", "develop", DESKTOP, async (page) => {
  const { hidden, scale } = await page.locator("#picture").evaluate((frame) => ({
    hidden: frame.scrollWidth - frame.clientWidth + frame.scrollHeight - frame.clientHeight,
    scale: frame.querySelector("svg")?.getScreenCTM()?.a ?? 0,
  }));
  assert(hidden === 0 && scale > 0.99, `${hidden} px are hidden at a scale of ${scale}`);
  assert.match(await textOf(page.locator("#route .legend")), /times that a step ran.*did not run/);
  assert.deepEqual([await badgesOf(page, "review"), await badgesOf(page, "tests")], [["×2"], []]);
  assert.equal(await page.locator(".block .arrow.idle").count(), 1, "only the arrow from the skipped step is faded");
});

pageTest("proved statements differ from checked ones, and cache hits are counted", "cached", DESKTOP, async (page) => {
  assert.match(await textOf(page.locator("#outcome")), /1 statement proved, 1 checked only at run time/);
  assert.match(await textOf(page.locator(".statements li:has(.good)")), /^proved when done readme\.pass$/);
  assert.match(await textOf(page.locator(".statements li:has(.open)")), /before readme notes contains/);
  assert.equal(await figure(page, "Cache hits"), "1");
  assert.equal(await textOf(page.locator(".row .verdict").first()), "cached");
});

pageTest("an agent's markup stays text", "develop", DESKTOP, async (page) => {
  await page.locator("#search").fill("<img");
  for (const place of ["#detail", "#changes"]) assert.match(await textOf(page.locator(place)), /<img src=x .*<\/script>/);
  assert.equal(await page.locator("img").count(), 0);
});

pageTest("every request, item and file prints", "migrate", DESKTOP, async (page) => {
  await page.emulateMedia({ media: "print" });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  const counts = await Promise.all([".row", ".item", "#changes .lines"].map((part) => page.locator(`${part}:visible`).count()));
  assert.deepEqual(counts, [190, 60, 58]);
  assert(await page.locator("#list").evaluate((list) => list.scrollHeight <= list.clientHeight));
});

pageTest("a run of 10,000 calls draws only what is in view", "large", DESKTOP, async (page) => {
  assert.equal(await textOf(page.locator(".summaries").first()), "numbers 10,000 done");
  await page.locator("#list").press("End");
  assert.equal(await textOf(page.locator("#detail h3")), "numbers[9999]/describe");
  assert((await page.locator("*").count()) < 1000);
  await page.locator("#search").fill("number 4321.");
  assert.equal(await textOf(page.locator("#detail h3")), "numbers[4320]/describe");
});
