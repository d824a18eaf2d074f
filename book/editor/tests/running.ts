// Runs the chapters' kernels, as they are and after edits.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newcomer, openEditor, site, visit } from "./reader.ts";
import { BUILT, ROOT } from "./site.ts";

const CHAPTER = "episodes/03-shared.html";
const [TILE, PADDED] = ["kernel/episode03-shared/tile.cu", "kernel/episode03-shared/padded.cu"];
const COMPILER = /^editor\/compiler\//;

const downloadsOfCompiler = () => site.requests.filter((path) => COMPILER.test(path)).length;

test("until a button is pressed, a chapter loads less than it does with no editor", async () => {
  await visit(await newcomer(), CHAPTER);
  const own = site.requests.filter((path) => /^(editor|figures|style)\//.test(path));
  const isOfEditor = (path: string) => path.startsWith("editor/");
  assert.deepEqual(own.filter(isOfEditor), ["editor/buttons.js"]);

  const bytes = (paths: string[]) => paths.reduce((sum, path) => sum + statSync(path).size, 0);
  const source = (path: string) => join(ROOT, "book", path.replace(/-\w+\./, "."));
  const without = bytes(own.filter((path) => !isOfEditor(path)).map(source));
  assert.ok(bytes(own.map((path) => join(BUILT, path))) < without);
});

test("an unedited kernel needs no compiler, and can be followed by warp and by cell", async () => {
  const editor = await openEditor(await visit(await newcomer(), CHAPTER), TILE);
  const file = readFileSync(join(ROOT, "episode03-shared/tile.cu"), "utf8");
  assert.equal(await editor.text(), file);
  assert.equal(await editor.panel.locator(".verdict").textContent(), "ok");
  assert.deepEqual(await editor.notesUnder("= tile[col][row]"), [
    "shared load: 32 wavefronts, ideal 1",
    "global store: 4 sectors, ideal 4",
  ]);
  assert.equal(await editor.panel.locator(".pictures .wave:has(.lane)").count(), 32);

  const warp = await editor.unfold("Follow a warp");
  await warp.getByText("A global load from in").waitFor();
  assert.deepEqual(
    [await warp.locator(".sector").count(), await warp.locator(".lane").count()],
    [4, 32],
  );
  await warp.getByRole("slider").press("End");
  assert.match(await editor.panel.locator(".pointed").innerText(), /= tile\[col\]\[row\]/);

  const cell = await editor.unfold("Trace a cell");
  await cell.getByText("in[1][0]").first().waitFor();
  for (const [label, number] of Object.entries({ Row: "37", Column: "70" })) {
    await cell.getByLabel(label).press("ControlOrMeta+a");
    await cell.getByLabel(label).pressSequentially(number);
  }
  await cell.getByLabel("Column").press("Enter");
  await cell.getByText("in[70][37]").first().waitFor();
  await cell.getByRole("button", { name: "See its warp" }).first().click();
  await warp.locator(".followed").waitFor();
  assert.equal(await warp.locator(".followed").textContent(), String(70 % 32));
  assert.equal(downloadsOfCompiler(), 0);
});

test("an edit to try needs no compiler, and is estimated beside the unedited kernel", async () => {
  const editor = await openEditor(await visit(await newcomer(), CHAPTER), "edit/");
  assert.ok((await editor.text()).includes("TILE + 32"));
  assert.equal(await editor.panel.locator(".report").count(), 0);
  await editor.run();
  const comparison = await editor.panel.locator(".comparison").innerText();
  assert.match(comparison, /unedited.*µs.*µs.*By the estimate, .* 1\.\d times as slow/s);
  assert.equal(downloadsOfCompiler(), 0);
});

test("a lost download of the editor or its engine says so, and can be tried again", async () => {
  const page = await visit(await newcomer(), "getting-started.html");
  assert.equal(await page.getByText("has no editor").isVisible(), false);
  site.breaks = /editor\.js/;
  await page.getByRole("button", { name: "Edit and run" }).click();
  await page.getByText("The editor did not load").waitFor();
  site.breaks = /engine\.bin/;
  const editor = await openEditor(page, "kernel/");
  assert.match(await editor.status.innerText(), /engine could not be loaded/);
  site.breaks = null;
  assert.match(await editor.run(), /verdict is ok/);
});

// Loading the compiler is slow, so these share one page.
test("a reader's own edits", async (steps) => {
  const page = await visit(await newcomer(), CHAPTER);
  const editor = await openEditor(page, PADDED);
  const original = await editor.text();
  const edit = (old: string, replacement: string) =>
    editor.write(original.replace(old, replacement));

  await steps.test("a lost download says why, and keeps the edit", async () => {
    await edit("TILE + 1", "TILE + 2");
    await editor.panel.getByText(/downloads the compiler, once: 2[0-4]\.\d MB/).waitFor();
    site.breaks = COMPILER;
    assert.match(await editor.run(), /download of the compiler broke off/);
    assert.ok((await editor.text()).includes("TILE + 2"));
  });

  await steps.test("the next run gets the compiler, and shows the new costs", async () => {
    assert.match(await editor.run(), /verdict is ok/);
    const [load] = await editor.notesUnder("= tile[col][row]");
    assert.equal(load, "shared load: 2 wavefronts, ideal 1");
  });

  await steps.test("a compiler's error stands under its line", async () => {
    await edit("= threadIdx.x", "= threadIndex.x");
    assert.match(await editor.run(), /compile-error/);
    assert.match((await editor.notesUnder("threadIndex")).join(), /undeclared identifier/);
  });

  await steps.test("a race shows both of its accesses", async () => {
    await edit("__syncthreads();", "");
    assert.match(await editor.run(), /race/);
    const lines = await editor.panel.locator(".side .quote code").allTextContents();
    assert.deepEqual(lines.map((line) => line.slice(0, 4)).sort(), ["out[", "tile"]);
  });

  await steps.test("what a kernel says stays text", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const print = `if (top + left + col + threadIdx.y == 0) printf("${markup}");`;
    await edit("__syncthreads();", `__syncthreads(); ${print}\n#warning \`${markup}\``);
    await editor.run();
    assert.equal(await editor.panel.locator(".report pre").first().textContent(), markup);
    assert.ok((await editor.panel.locator(".finding").innerText()).includes(markup));
    assert.equal(await editor.panel.locator(".report img, .notes img").count(), 0);
  });

  await steps.test("an endless loop ends by itself, and says so", async () => {
    await edit("__syncthreads();", "while (n > 0) __syncthreads();");
    assert.match(await editor.run(), /timeout/);
  });

  await steps.test("a compiler bomb can be stopped, and the edit outlives a reload", async () => {
    const doubling = (_: unknown, level: number) => `#define M${level + 1} M${level} M${level}\n`;
    const bomb = `#define M0\n${Array.from({ length: 40 }, doubling).join("")}M40\n`;
    await editor.write(bomb + original);
    await editor.press("Run");
    await editor.status.getByText("Compiling").waitFor();
    await editor.press("Stop");
    await editor.status.getByText("stopped").waitFor();
    await page.reload();
    assert.ok((await (await openEditor(page, PADDED)).text()).includes("#define M1 M0 M0"));
  });

  await steps.test("the compiler was kept", async () => {
    site.requests = [];
    await editor.write(original.replace("TILE + 1", "TILE + 3"));
    assert.match(await editor.run(), /verdict is ok/);
    assert.equal(downloadsOfCompiler(), 0);
  });
});
