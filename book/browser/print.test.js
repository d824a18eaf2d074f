// Prints the book, from a dark theme.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./open.js";

// A4 with the usual margins, in CSS pixels.
const PAPER = { viewport: { width: 700, height: 1000 }, colorScheme: "dark" };

async function printed(path) {
  const page = await open(path, PAPER);
  await page.emulateMedia({ media: "print" });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  return page;
}

test("nothing is cut off, folded or pale", async () => {
  const page = await printed("print.html");
  const faults = await page.evaluate(() => {
    const all = (selector, isFaulty) =>
      [...document.querySelectorAll(selector)]
        .filter(isFaulty)
        .map((element) => element.outerHTML.slice(0, 120));
    const isPale = (element) =>
      getComputedStyle(element)
        .color.match(/\d+/g)
        .slice(0, 3)
        .reduce((sum, part) => sum + Number(part), 0) > 420;
    return {
      cut: all(
        "pre > code, .table-wrapper, .panels",
        (element) => element.scrollWidth > element.clientWidth + 1,
      ),
      folded: all("figure img, .listing", (element) => !element.checkVisibility()),
      sliced: all("figure img", (image) => image.height > 940),
      pale: all("main :is(p, li, td, th, h1, h2, code, code *, figcaption, legend)", isPale),
    };
  });
  assert.deepEqual(faults, { cut: [], folded: [], sliced: [], pale: [] });
  assert.equal(
    await page.getByText("Each row starts two banks further on").filter({ visible: true }).count(),
    1,
  );
});

test("one chapter prints with the key to its quiz, and folds again afterwards", async () => {
  const page = await printed("episodes/03-shared.html");
  assert.match(
    await page.locator(".key:visible li").nth(1).textContent(),
    /^\(b\) A 2-way conflict\. Each row/,
  );
  await page.emulateMedia({ media: "screen" });
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));
  assert.equal(await page.locator("#result").isVisible(), false);
});
