// Searches the book.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./open.js";

async function search(words) {
  const page = await open("introduction.html");
  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").pressSequentially(words);
  await page.locator("#mdbook-searchresults-header", { hasText: `'${words}'` }).waitFor();
  return page;
}

const hits = (page) => page.locator("#mdbook-searchresults li > a");

test("a word's definition comes first", async () => {
  for (const [words, entry] of [
    ["race", "Race"],
    ["warps", "Warp"],
    ["bank conflict", "Bank conflict"],
    ["host", "Device, host"],
  ]) {
    assert.equal(
      await hits(await search(words))
        .first()
        .textContent(),
      `Glossary » ${entry}`,
    );
  }
});

test("the search holds no picture, chart label or quiz answer", async () => {
  const page = await search("bank");
  const sections = await page.evaluate(() => Object.values(window.search.index.documentStore.docs));
  const text = sections
    .filter(({ breadcrumbs }) => /^\d\d|^X|^Introduction/.test(breadcrumbs))
    .map(({ body }) => body)
    .join(" ");
  assert.ok(text.includes("What would a width of 34 give?"));
  for (const hidden of ["█", "GB/s ·", "Each row starts two banks further on"])
    assert.ok(!text.includes(hidden), hidden);
  assert.ok(!sections.some(({ breadcrumbs }) => breadcrumbs.startsWith("Answers")));
});

test("a hit inside a folded result opens it", async () => {
  const page = await search("Little's law");
  await hits(page).filter({ hasText: "Bytes in flight" }).first().click();
  await page.waitForURL(/04-occupancy/);
  assert.equal(await page.locator("#why").isVisible(), true);
});
