// Uses the editor by keyboard, on a phone, in every theme and on paper.

import assert from "node:assert/strict";
import { test } from "node:test";
import { IS_FIREFOX, newcomer, openEditor, site, visit } from "./reader.ts";

const CHAPTER = "episodes/03-shared.html";
const TILE = "kernel/episode03-shared/tile.cu";

test("the keyboard opens, edits and leaves the editor, and never turns the page", async () => {
  const page = await visit(await newcomer(), CHAPTER);
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  await page.locator('[data-editor^="exercise/tile"] button').evaluate((button) => {
    button.closest("details")?.setAttribute("open", "");
    button.focus();
  });
  await page.keyboard.press("Enter");
  await page.locator(".editor").waitFor();
  assert.equal(await focused(), "▶ Run");
  const keys = ["ArrowLeft", "Shift+Tab", "ArrowRight", "ArrowLeft", "s", "/", "?", "Backspace"];
  for (const key of keys) await page.keyboard.press(key);
  assert.match(await page.locator(".cm-line").first().innerText(), /^s\/\/\/ Turn/);
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "▶ Run");
  for (const key of ["Shift+Tab", "Shift+Tab", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual([await focused(), page.url()], ["Do tile.cu here", site.address(CHAPTER)]);
});

test("a whole report", async (steps) => {
  const page = await visit(await newcomer(360), CHAPTER);
  const editor = await openEditor(page, TILE);
  await (await editor.unfold("Follow a warp")).locator(".sector").first().waitFor();
  await (await editor.unfold("Trace a cell")).locator("li").first().waitFor();
  await editor.unfold("each limit");

  await steps.test("fits on a phone", async () => {
    const tooWide = await editor.panel
      .locator("*:visible")
      .evaluateAll((parts) =>
        parts
          .filter((part) => part.getBoundingClientRect().right > innerWidth)
          .map((part) => part.outerHTML.slice(0, 80)),
      );
    assert.deepEqual(tooWide, []);
  });

  await steps.test("has a contrast of 4.5 in every theme", async () => {
    for (const theme of ["light", "rust", "coal", "navy", "ayu"]) {
      await page.locator(`#mdbook-theme-${theme}`).dispatchEvent("click");
      assert.ok(await page.locator(`html.${theme}`).count());
      const colours = await editor.panel.locator("*:visible").evaluateAll((parts) =>
        parts
          .filter((part) => [...part.childNodes].some((child) => child instanceof Text))
          .map((part) => {
            let behind = part as Element;
            while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") {
              behind = behind.parentElement as Element;
            }
            const { color } = getComputedStyle(part);
            return {
              words: part.textContent,
              color,
              ground: getComputedStyle(behind).backgroundColor,
            };
          }),
      );
      assert.deepEqual(
        colours.filter(({ color, ground }) => contrast(color, ground) < 4.5),
        [],
        theme,
      );
    }
  });

  const skip = IS_FIREFOX && "WebDriver BiDi cannot pretend to print";
  await steps.test("gives way to its listing on paper", { skip }, async () => {
    const listing = page.locator(`[data-editor="${TILE}"]`);
    assert.equal(await listing.isVisible(), false);
    await page.emulateMedia({ media: "print" });
    assert.equal(await listing.isVisible(), true);
    assert.equal(await page.locator(".editor:visible, .open-editor:visible").count(), 0);
  });
});

function contrast(...colours: string[]): number {
  const lights = colours.map((colour) => {
    const parts = colour.match(/\d+/g) ?? [];
    const [r = 0, g = 0, b = 0] = parts.map((part) => ((+part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  });
  return Math.max(...lights) / Math.min(...lights);
}
