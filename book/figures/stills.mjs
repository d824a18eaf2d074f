// Draws the stills that stand in for the live figures in print, on a code host and without
// JavaScript. `node book/figures/stills.mjs` writes them; with `--check` it fails if any is stale.

import { readFileSync, writeFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

const beside = (path) => new URL(path, import.meta.url);
const scripts = ["draw.js", "sectors.js", "banks.js", "memoryless.js"];
const code = scripts.map((script) => readFileSync(beside(script), "utf8")).join("\n");

for (const [name, { draw, presets, stills }] of Object.entries(
  runInNewContext(`${code}; Figures`),
)) {
  const panels = stills.map((preset) => {
    const { summary, pictures } = draw(presets[preset], 16);
    const title = preset[0].toUpperCase() + preset.slice(1);
    const drawings = pictures.map((picture) => `${picture.replaceAll("\n", " ")}\n`).join("");
    const words = `<p><b>${title}.</b> ${summary}</p>`;
    return `<div>${words}\n<div class="panels">\n${drawings}</div></div>\n`;
  });
  const file = beside(`stills/${name}.html`);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, panels.join(""));
  } else if (readFileSync(file, "utf8") !== panels.join("")) {
    console.error(`the still of the ${name} figure is stale; run: node book/figures/stills.mjs`);
    process.exitCode = 1;
  }
}
