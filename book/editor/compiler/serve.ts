// Lends the browser's clang to the tests of the Rust crate `compiler`. Each line of the input is a
// request in JSON, and is answered by one line.

import { createInterface } from "node:readline";
import { loadClangFromPackage } from "./node.ts";

const clang = await loadClangFromPackage();
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(clang.run(JSON.parse(line))));
}
