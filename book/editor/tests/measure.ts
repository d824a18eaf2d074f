// Prints what the built book downloads, and how long episode 03 takes from Run to the report.
// `npm run measure` runs it. It asserts nothing, since times depend on the machine.

import { statSync } from "node:fs";
import { join } from "node:path";
import { browser, type Editor, newcomer, openEditor, site, visit } from "./reader.ts";
import { BUILT } from "./site.ts";

const WARM_RUNS = 9;

function downloaded(what: string): void {
  const paths = new Set(site.requests.splice(0));
  const size = (path: string) => statSync(join(BUILT, path), { throwIfNoEntry: false })?.size ?? 0;
  const bytes = [...paths].reduce((sum, path) => sum + size(path), 0);
  console.log(`${what}: ${bytes.toLocaleString("en")} bytes in ${paths.size} files`);
}

/** Seconds from the click until the verdict is announced, by the page's own clock. */
async function timeEdit(editor: Editor, text: string): Promise<number> {
  await editor.write(text);
  return editor.panel.evaluate(async (panel) => {
    const start = performance.now();
    panel.querySelector<HTMLElement>(".primary")?.click();
    while (!panel.querySelector(".spoken")) await new Promise((next) => setTimeout(next, 10));
    return (performance.now() - start) / 1000;
  });
}

const page = await visit(await newcomer(), "episodes/03-shared.html");
await page.waitForTimeout(1000);
downloaded("the chapter");
const editor = await openEditor(page, "kernel/episode03-shared/padded.cu");
downloaded("an unedited kernel");

// Each edit is new, so that nothing is answered from a cache.
const original = await editor.text();
const seconds = [];
for (let run = 0; run <= WARM_RUNS; run++) {
  seconds.push(await timeEdit(editor, original.replace("TILE + 1", `TILE + ${run + 2}`)));
}
downloaded("the first edit");
const [first, ...warm] = seconds.map((time) => Number(time.toFixed(2)));
console.log(`Run to report: ${first} s the first time, then ${warm.sort((a, b) => a - b)} s`);
await browser.close();
site.stop();
