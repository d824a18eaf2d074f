// The engine for programs that run in Node: the book's build, and the tests.

import { readFile } from "node:fs/promises";
import { loadClangFromPackage } from "../compiler/node.ts";
import { Instance } from "./instance.ts";

/** The engine in this file, with its compiler. Its requests have no limit on time. */
export async function loadEngine(path: string): Promise<Instance> {
  const instance = new Instance(await WebAssembly.compile(await readFile(path)));
  instance.clang = await loadClangFromPackage();
  return instance;
}
