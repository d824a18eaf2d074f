// What a reader does in a page. BOOK_BROWSER is `chromium`, the default, or `firefox`.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { setTimeout } from "node:timers/promises";
import type { BrowserContext, Locator, Page } from "playwright-core";
import { startChromium, startFirefox } from "./browsers.js";
import { Site } from "./site.ts";

export const IS_FIREFOX = process.env.BOOK_BROWSER === "firefox";
/** Only a broken page takes this long, even on a busy machine. */
const PATIENCE = 60_000;

export const site = await Site.start();
const downloadsPath = mkdtempSync(join(tmpdir(), "book-downloads-"));
export const browser = await (IS_FIREFOX ? startFirefox : startChromium)({ downloadsPath });
const errors: string[] = [];

after(() => browser.close().finally(() => site.stop()));
after(() => rmSync(downloadsPath, { recursive: true }));
afterEach(() => {
  site.breaks = null;
  assert.deepEqual(errors.splice(0), []);
});

/** A visitor who has never been here. Their tabs share one storage. */
export async function newcomer(width = 1100): Promise<BrowserContext> {
  await Promise.all(browser.contexts().map((context) => context.close()));
  const context = await browser.newContext({ viewport: { width, height: 900 } });
  context.setDefaultTimeout(PATIENCE);
  site.requests = [];
  return context;
}

export async function visit(context: BrowserContext, path: string): Promise<Page> {
  const page = await context.newPage();
  // Firefox reports a download that breaks off as an error of the page.
  page.on("pageerror", ({ message }) => message.includes("input stream") || errors.push(message));
  await page.goto(site.address(path));
  return page;
}

/** Presses the button of the sample whose ID starts with `id`. */
export async function openEditor(page: Page, id: string): Promise<Editor> {
  const mark = page.locator(`[data-editor^="${id}"]`).first();
  const prediction = page.locator("details:not([open]) > summary", { hasText: "my prediction" });
  if (!(await mark.isVisible())) await prediction.click();
  await mark.locator(".open-editor").click();
  const editor = new Editor(mark.locator("+ .editor"));
  await editor.idle();
  return editor;
}

export class Editor {
  readonly panel: Locator;
  readonly code: Locator;
  /** What the line beside the Run button says. */
  readonly status: Locator;

  constructor(panel: Locator) {
    this.panel = panel;
    this.code = panel.locator(".cm-content").first();
    this.status = panel.locator(".runner [role=status]").first();
  }

  static ofPlayground(page: Page): Editor {
    return new Editor(page.locator("section.editor"));
  }

  press(name: string | RegExp): Promise<void> {
    return this.panel.getByRole("button", { name }).first().click();
  }

  /** Presses Download, and gives the bytes of the file, which must have this name. */
  async download(name: string): Promise<Buffer> {
    const path = join(downloadsPath, name);
    // Playwright is not told of Firefox's downloads, but Firefox saves them by itself.
    this.panel.page().once("download", (it) => it.saveAs(path));
    await this.press("Download");
    const deadline = Date.now() + PATIENCE;
    while (!statSync(path, { throwIfNoEntry: false })?.size && Date.now() < deadline) {
      await setTimeout(100);
    }
    return readFileSync(path);
  }

  /** Only the lines in view are in the page, so this copies the text as a reader would. */
  async text(): Promise<string> {
    await this.code.press("ControlOrMeta+a");
    return this.code.evaluate((code) => {
      const copy = new ClipboardEvent("copy", { clipboardData: new DataTransfer() });
      code.dispatchEvent(copy);
      return copy.clipboardData?.getData("text/plain") ?? "";
    });
  }

  async write(text: string): Promise<void> {
    await this.code.press("ControlOrMeta+a");
    await this.code.evaluate((code, text) => {
      const paste = new ClipboardEvent("paste", { clipboardData: new DataTransfer() });
      paste.clipboardData?.setData("text/plain", text);
      code.dispatchEvent(paste);
    }, text);
  }

  async replace(old: string, replacement: string): Promise<void> {
    const text = await this.text();
    assert.ok(text.includes(old), text);
    await this.write(text.replace(old, replacement));
  }

  /** Runs it, and gives what the status line then says. */
  async run(): Promise<string> {
    await this.press("Run");
    await this.idle();
    return this.status.innerText();
  }

  async idle(): Promise<void> {
    await this.code.waitFor();
    await this.panel.locator("progress:visible").first().waitFor({ state: "hidden" });
  }

  /** The notes under the line that holds `words`. */
  async notesUnder(words: string): Promise<string[]> {
    const line = this.code.locator(".cm-line", { hasText: words });
    await this.code.scrollIntoViewIfNeeded();
    await line.waitFor();
    return line.locator("+ .notes > span").allTextContents();
  }

  async unfold(title: string): Promise<Locator> {
    const summary = this.panel.locator("summary", { hasText: title });
    await summary.click();
    return summary.locator("..");
  }
}
