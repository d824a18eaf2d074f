// Makes the scripts that a browser loads, and adds the first of them to the pages.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { build } from "esbuild";

const SHARED = { minify: true, target: "es2022", logLevel: "warning" } as const;

/** Gives the path of every file that went into the scripts. */
export async function bundle(outdir: string): Promise<string[]> {
  const { metafile } = await build({
    ...SHARED,
    entryPoints: { editor: "page/main.ts", worker: "engine/worker.ts" },
    outdir,
    bundle: true,
    format: "esm",
    loader: { ".css": "text" },
    banner: { js: "/* The licences are in licences.txt, beside this file. */" },
    metafile: true,
  });
  // A module would not load in a book that is opened from its files.
  await build({ ...SHARED, entryPoints: ["page/buttons.ts"], outdir, format: "iife" });
  return Object.keys(metafile.inputs);
}

/** Adds `buttons.js` to each page with something to open. The page for printing needs none. */
export function addButtons(site: string): void {
  for (const name of filesUnder(site).filter((name) => name.endsWith(".html"))) {
    const page = readFileSync(join(site, name), "utf8");
    if (name === "print.html" || !/<div[^<>]* data-editor="/.test(page)) continue;
    const top = "../".repeat(name.split(sep).length - 1);
    const script = `<script src="${top}editor/buttons.js"></script>`;
    writeFileSync(join(site, name), page.replace(/<\/body>(?!.*<\/body>)/s, `${script}</body>`));
  }
}

/** The book's own scripts and styles lose their comments, which more than pays for the buttons. */
export async function shrinkOwnFiles(site: string): Promise<void> {
  const own = filesUnder(site).filter((name) => /^(figures|style)[/\\].*\.(js|css)$/.test(name));
  await build({
    logLevel: "warning",
    minifyWhitespace: true,
    charset: "utf8",
    // The editor's settings are not for these scripts.
    tsconfigRaw: {},
    entryPoints: own.map((name) => join(site, name)),
    outdir: site,
    outbase: site,
    allowOverwrite: true,
  });
}

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" });
}
