// Reads clang from where npm installed it.

import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { isPinned } from "./pinned.mjs";

/** The compiler alone. The package's 30 MB of headers and libraries are of no use to a kernel. */
export async function readFromPackage() {
  const bundle = createRequire(import.meta.url).resolve("@yowasp/clang");
  const path = join(dirname(bundle), "llvm.core.wasm");
  const wasm = await readFile(path);
  if (!(await isPinned(wasm))) {
    throw new Error(`${path} is not the pinned clang; run \`npm ci\` in book/editor`);
  }
  return wasm;
}
