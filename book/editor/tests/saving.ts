// Tries to lose a reader's work. None of this needs the engine.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { BrowserContext, Page } from "playwright-core";
import { fromFragment, toFragment } from "../page/link.ts";
import { Editor, newcomer, site, visit } from "./reader.ts";

const KEY = "transpose-episodes/work/playground";

async function playground(context: BrowserContext, fragment = ""): Promise<[Page, Editor]> {
  const page = await visit(context, `playground.html${fragment}`);
  const editor = Editor.ofPlayground(page);
  await editor.idle();
  return [page, editor];
}

const stored = (page: Page) => page.evaluate((key) => localStorage.getItem(key), KEY);

/** Whether the browser would ask before the reader leaves. */
const holdsBack = (page: Page) =>
  page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

test("version 1 of saved work opens, and a later one is not written over unasked", async () => {
  const [page, editor] = await playground(await newcomer());
  const plant = async (work: object) => {
    const text = JSON.stringify(work);
    await page.evaluate(([key, text]) => localStorage.setItem(key, text), [KEY, text] as const);
    await page.reload();
    return text;
  };
  await plant({
    version: 1,
    files: { "kernel.cu": "old" },
    options: "--copy",
    launch: "",
    hints: 0,
  });
  assert.equal(await editor.text(), "old");
  assert.equal(await editor.panel.getByLabel("Options").inputValue(), "--copy");

  const later = await plant({ version: 2, code: "precious" });
  await editor.write("mine");
  await editor.panel.getByText("a later version of the book").waitFor();
  assert.equal(await stored(page), later);
  await editor.press("Save over it");
  assert.match((await stored(page)) ?? "", /mine/);
});

test("a second tab follows the first, and Undo brings its own text back", async () => {
  const context = await newcomer();
  const [[, first], [, second]] = [await playground(context), await playground(context)];
  await second.write("second");
  await first.code.getByText("second").waitFor();
  await first.write("first");
  await second.panel.getByText("Another tab has changed this").waitFor();
  assert.equal(await second.text(), "first");
  await second.code.press("ControlOrMeta+z");
  assert.equal(await second.text(), "second");
});

test("a tab that missed another's work does not write over it", async () => {
  const [page, editor] = await playground(await newcomer());
  await editor.write("mine");
  // A tab is not told of its own writes, so this one is as good as missed.
  const theirs = (await stored(page))?.replace("mine", "theirs") ?? "";
  await page.evaluate(([key, text]) => localStorage.setItem(key, text), [KEY, theirs] as const);
  await editor.write("mine again");
  assert.deepEqual([await stored(page), await holdsBack(page)], [theirs, true]);
  await editor.press("Take the other");
  assert.deepEqual([await editor.text(), await holdsBack(page)], ["theirs", false]);
});

test("full storage is reported, and saving goes on when there is room", async () => {
  const [page, editor] = await playground(await newcomer());
  await page.evaluate(() => {
    for (let size = 2 ** 23; size >= 1; size /= 2) {
      try {
        localStorage.setItem(`filler ${size}`, "x".repeat(size));
      } catch {}
    }
  });
  await editor.write("x".repeat(100));
  await editor.panel.getByText("storage is full").waitFor();
  assert.equal(await holdsBack(page), true);
  await page.evaluate(() => localStorage.clear());
  await editor.write("fits");
  await editor.panel.getByText("saved in this browser").waitFor();
  assert.equal(await holdsBack(page), false);
});

test("with storage forbidden, the editor works and says that it saves nothing", async () => {
  const context = await newcomer();
  await context.addInitScript(`Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("forbidden", "SecurityError"); },
  })`);
  const [page, editor] = await playground(context);
  await editor.write("mine");
  await editor.panel.getByText("Not saved.", { exact: true }).waitFor();
  assert.deepEqual([await editor.text(), await holdsBack(page)], ["mine", true]);
});

test("a link runs nothing, and replaces saved work only when asked", async () => {
  const [, sender] = await playground(await newcomer());
  const code = "// <b>naïve</b> 🙂";
  await sender.write(code);
  await sender.press("Link");
  const link = await sender.panel.getByLabel("The link").inputValue();

  const [page, editor] = await playground(await newcomer());
  await editor.write("my own");
  const before = await stored(page);
  await page.goto(link);
  await page.getByText("came from a link").waitFor();
  assert.equal(await editor.text(), code);
  await editor.write("changed");
  await page.reload();
  assert.deepEqual([await editor.text(), await stored(page)], ["changed", before]);
  assert.deepEqual(
    site.requests.filter((path) => /worker|\.bin/.test(path)),
    [],
  );

  page.once("dialog", (question) => question.accept());
  await page.getByRole("button", { name: "Make this my own" }).click();
  await page.getByText("came from a link").waitFor({ state: "hidden" });
  assert.match((await stored(page)) ?? "", /changed/);

  await page.goto(link.slice(0, -9));
  await page.getByText("This link is damaged").waitFor();
  assert.equal(await editor.text(), "changed");
});

test("version 1 of a link opens, and one that is no kernel's is refused", () => {
  const shared = { main: "a.cu", files: { "a.cu": "int a;" }, options: "--copy", estimate: "" };
  const link =
    "#code1=JYrLCcAgDIZXKf9ZO4CdJkgKgZoIpoci7t6Ax-8x0UgUBXTWFwm3P" +
    "DxQ5uYCUT_owkqw7mIaDTlX61_MPFwaOYfD-gE";
  assert.deepEqual(fromFragment(link), shared);
  assert.equal(fromFragment("#limits"), null);
  assert.throws(() => fromFragment("#code2=abc"), /later version/);
  assert.throws(() => fromFragment(toFragment({ ...shared, main: "toString" })), /damaged/);
  assert.throws(() => toFragment({ ...shared, options: " ".repeat(300_000) }), /at most 256 KiB/);
});
