// Drives the figures as a reader would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { open, PHONE, unfold } from "./open.js";

const PAGES = {
  sectors: "episodes/01-copy.html",
  strides: "episodes/banks.html",
  column: "episodes/banks.html",
  banks: "episodes/banks.html",
  memoryless: "episodes/x-memoryless.html",
};

async function figure(name, options) {
  const page = await unfold(await open(PAGES[name], options));
  return page.locator(`figure:has([data-figure=${name}])`);
}

const summary = (figure) => figure.locator(".live output").textContent();
const preset = (figure, name) => figure.getByRole("button", { name, exact: true }).press("Enter");

async function press(figure, control, key, times = 1) {
  await figure.locator(`[name=${control}]:is([type=range], :checked)`).focus();
  for (let count = 0; count < times; count++) await figure.page().keyboard.press(key);
}

test("the arrow keys move a warp through the sectors, and do not turn the page", async () => {
  const sectors = await figure("sectors");
  assert.equal(await summary(sectors), "4 sectors: 128 bytes moved for 128 wanted, 100% used.");
  await press(sectors, "offset", "ArrowRight");
  assert.match(await summary(sectors), /^5 sectors/);
  assert.equal(await sectors.locator(".live .wanted").count(), 32);
  assert.equal(await sectors.locator(".live .wasted").count(), 8);
  await press(sectors, "offset", "End");
  assert.match(await summary(sectors), /^4 sectors/);
  await press(sectors, "stride", "ArrowRight", 7);
  assert.equal(await summary(sectors), "32 sectors: 1,024 bytes moved for 128 wanted, 12.5% used.");
  await press(sectors, "stride", "Home");
  assert.match(await summary(sectors), /^1 sector:/);
  assert.ok(sectors.page().url().endsWith(PAGES.sectors));
});

test("the banks figure gives the wavefronts of every pattern measured on an H100", async () => {
  const file = new URL("../../simulator/tests/data/h100-bank-patterns.csv", import.meta.url);
  const rows = readFileSync(file, "utf8").trim().split(/\r?\n/).slice(1);
  assert.equal(rows.length, 332);
  const page = await open(PAGES.banks);
  const disagreements = await page.evaluate(
    (rows) =>
      rows.filter((row) => {
        const [access, bytes, measured, offsets] = row.split(",");
        const addresses = offsets
          .split(" ")
          .map((offset) => (offset === "-" ? null : Number(offset)));
        return (
          Figures.banks.wavefronts(access, Number(bytes), addresses).flat().length !==
          Number(measured)
        );
      }),
    rows,
  );
  assert.deepEqual(disagreements, []);
});

test("a stride conflicts by its common factor with 32", async () => {
  const strides = await figure("strides");
  assert.equal(await summary(strides), "1 wavefront, ideal 1: no conflict.");
  await press(strides, "stride", "ArrowRight");
  assert.equal(await summary(strides), "2 wavefronts, ideal 1: conflict degree 2.");
  await press(strides, "stride", "ArrowRight", 10);
  assert.equal(await summary(strides), "4 wavefronts, ideal 1: conflict degree 4.");
});

test("padding and a swizzle both cure a column, and look different", async () => {
  const column = await figure("column");
  const places = async () =>
    new Set(
      await column
        .locator(".in-tile")
        .evaluateAll((cells) => cells.map((cell) => cell.x.baseVal.value)),
    ).size;
  assert.equal(await summary(column), "32 wavefronts, ideal 1: conflict degree 32.");
  assert.equal(await column.locator(".late").count(), 31);
  await press(column, "width", "ArrowRight");
  assert.deepEqual(
    [await summary(column), await places()],
    ["1 wavefront, ideal 1: no conflict.", 1],
  );
  await preset(column, "Swizzled");
  assert.deepEqual(
    [await summary(column), await places()],
    ["1 wavefront, ideal 1: no conflict.", 32],
  );
});

test("swizzled lanes that are an even number of rows apart still conflict", async () => {
  const column = await figure("column");
  await preset(column, "Swizzled");
  for (const wavefronts of [2, 1, 4, 1, 2, 1, 8]) {
    await press(column, "stride", "ArrowRight");
    assert.equal(parseInt(await summary(column), 10), wavefronts);
  }
});

test("a wide access goes phase by phase", async () => {
  const banks = await figure("banks");
  await preset(banks, "Episode 06's store");
  assert.equal(await summary(banks), "32 wavefronts, ideal 4: conflict degree 8.");
  assert.equal(await banks.locator(".phase").last().textContent(), "phase 4: lanes 24 to 31");
  await press(banks, "width", "ArrowRight");
  assert.equal(await summary(banks), "16 wavefronts, ideal 4: conflict degree 4.");
  await preset(banks, "Episode 06's swizzle");
  assert.equal(await summary(banks), "4 wavefronts, ideal 4: no conflict.");

  await preset(banks, "Wide broadcast");
  assert.equal(await summary(banks), "2 wavefronts, ideal 2: no conflict.");
  await press(banks, "access", "ArrowRight");
  assert.equal(await summary(banks), "4 wavefronts, ideal 4: no conflict.");
});

test("a phone shows every lane too", async () => {
  const strides = await figure("strides", PHONE);
  await preset(strides, "Stride 2");
  assert.deepEqual(
    [await strides.locator(".wanted").count(), await strides.locator(".late").count()],
    [16, 16],
  );
});

test("after Back, the controls, the picture and the fold are as the reader left them", async () => {
  const sectors = await figure("sectors");
  await press(sectors, "stride", "ArrowRight");
  await sectors.page().getByRole("link", { name: "episode 04" }).first().click();
  await sectors.page().waitForURL(/04-occupancy/);
  await sectors.page().goBack();
  assert.equal(await sectors.isVisible(), true);
  assert.equal(await sectors.locator("[name=stride]").inputValue(), "2");
  assert.match(await summary(sectors), /^8 sectors/);
});

test("stepping through the memoryless tile transposes it", async () => {
  const lanes = await figure("memoryless");
  const panels = async () => {
    const quads = await lanes.locator(".live .quad").allTextContents();
    return [quads.slice(0, 16), quads.slice(16)];
  };
  const quad = (col, index) => `${"abcd"[col]}${4 * index}–${4 * index + 3}`;
  const grid = (cell) => Array.from({ length: 16 }, (_, index) => cell(index >> 2, index & 3));

  let [, held] = await panels();
  assert.deepEqual(
    held,
    grid((row, col) => quad(col, row)),
  );
  for (const step of ["rotate", "exchange", "select", "store"]) {
    await press(lanes, "step", "ArrowRight");
    const [from, to] = await panels();
    assert.deepEqual(from, held, `${step} starts where the last step ended`);
    assert.notDeepEqual(to, from, `${step} moves something`);
    held = to;
  }
  assert.deepEqual(
    held,
    grid((row, col) => quad(row, col)),
  );
  await press(lanes, "column", "ArrowRight");
  assert.match(await summary(lanes), /hold quads 2, 3, 0, 1\..* row c\./);
});

for (const name of ["sectors", "column", "memoryless"]) {
  test(`the ${name} figure is a still in print and without JavaScript`, async () => {
    const still = (figure) => figure.locator(".stills img").first().isVisible();
    const live = await figure(name);
    assert.equal(await still(live), false);
    await live.page().emulateMedia({ media: "print" });
    assert.deepEqual([await still(live), await live.locator(".live").isVisible()], [true, false]);
    assert.equal(await still(await figure(name, { javaScriptEnabled: false })), true);
  });
}

test("a figure follows the theme", async () => {
  const ink = async (colorScheme) => {
    const picture = (await figure("sectors", { colorScheme })).locator(".live svg");
    return Number((await picture.evaluate((svg) => getComputedStyle(svg).fill)).match(/\d+/)[0]);
  };
  assert.ok((await ink("light")) < 64);
  assert.ok((await ink("dark")) > 128);
});

test("on a laptop the tile and its banks stand side by side", async () => {
  const page = await open("episodes/banks.html", { viewport: { width: 1280, height: 800 } });
  const panels = page.locator(".live:has(+ [data-figure=column]) .panels > svg");
  const [tile, banks] = await panels.evaluateAll((all) =>
    all.map((panel) => panel.getBoundingClientRect().top),
  );
  assert.equal(tile, banks);
});
