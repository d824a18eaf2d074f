// clang for programs that run in Node, such as the tests.

import { Clang } from "./clang.ts";
import { readFromPackage } from "./package.mjs";

export async function loadClangFromPackage(): Promise<Clang> {
  return Clang.compile(await readFromPackage());
}
