// Adds the editor to a built book. `cargo run -p book` runs this, in the editor's folder:
//   node --import tsx build/main.ts SITE ENGINE.wasm SAMPLES.json

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { addButtons, bundle, shrinkOwnFiles } from "./bundle.ts";
import { licences } from "./licences.ts";
import { writeSamples } from "./samples.ts";

/** What takes long to make is kept here between builds. */
const CACHE = "built";

const [site, engine, samples] = process.argv.slice(2) as [string, string, string];
const folder = join(site, "editor");
mkdirSync(folder, { recursive: true });

try {
  const compiler = join(CACHE, "compiler");
  execFileSync(process.execPath, ["compiler/pack.mjs", compiler], { stdio: "inherit" });
  cpSync(compiler, join(folder, "compiler"), { recursive: true });
  // Some hosts would unpack a file that ends in `.gz`.
  writeFileSync(join(folder, "engine.bin"), gzipSync(readFileSync(engine)));

  const bundled = await bundle(folder);
  writeFileSync(join(folder, "licences.txt"), licences(bundled, compiler));
  const marked = JSON.parse(readFileSync(samples, "utf8"));
  await writeSamples(marked, engine, folder, join(CACHE, "prepared"));
  addButtons(site);
  await shrinkOwnFiles(site);
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
