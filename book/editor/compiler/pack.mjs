// `node compiler/pack.mjs FOLDER` writes the gzipped compiler and its licence into a folder. Many
// static hosts do not compress WebAssembly, so the page unpacks it by itself.

import { existsSync } from "node:fs";
import { copyFile, mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { readFromPackage } from "./package.mjs";
import { PACKED_NAME } from "./pinned.mjs";

const [folder] = process.argv.slice(2);
if (!folder) {
  throw new Error("name the folder to write into: node compiler/pack.mjs FOLDER");
}
await mkdir(folder, { recursive: true });
await copyFile(new URL("LICENSE-clang.txt", import.meta.url), join(folder, "LICENSE-clang.txt"));

const path = join(folder, PACKED_NAME);
if (!existsSync(path)) {
  // A run that is stopped must not leave half a file under the real name.
  await writeFile(`${path}.part`, gzipSync(await readFromPackage()));
  await rename(`${path}.part`, path);
}
