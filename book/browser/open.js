// Opens the built book in headless Chromium, straight from its files.

import { existsSync, readdirSync } from "node:fs";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { startChromium } from "../editor/tests/browsers.js";

// BOOK_SITE names another build of the book, such as stock mdBook's.
const SITE = process.env.BOOK_SITE
  ? pathToFileURL(`${process.env.BOOK_SITE}/`)
  : new URL("../book/", import.meta.url);

export const PHONE = { viewport: { width: 360, height: 740 } };

if (!existsSync(SITE)) throw new Error("the book is not built; run: cargo run -p book -- build");
const browser = await startChromium();
after(() => browser.close());
afterEach(() => Promise.all(browser.contexts().map((context) => context.close())));

// The page's `problems` gathers script errors, missing files and any request for the network.
export async function open(path, options = {}) {
  const page = await browser.newPage(options);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("requestfailed", (request) => page.problems.push(`cannot load ${request.url()}`));
  await page.route(/^https?:/, (route) => route.abort());
  await page.goto(new URL(path, SITE).href);
  return page;
}

export async function unfold(page) {
  await page.evaluate(() => {
    for (const fold of document.querySelectorAll("details")) fold.open = true;
  });
  return page;
}

export function chapters() {
  const sources = readdirSync(new URL("../templates/", import.meta.url), { recursive: true });
  const pages = sources.filter((path) => path.endsWith(".md") && path !== "SUMMARY.md");
  return pages.map((path) => path.replace(/md$/, "html")).sort();
}
