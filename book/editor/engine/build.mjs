// Builds engine.wasm, and prints where it is. It needs Rust's wasm32 target, clang and llvm-ar.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const STACK_BYTES = 8 << 20;
/** Past this the engine says that it lacks memory, before a browser would close the page. */
const MOST_BYTES = 1 << 30;

const command = [
  "rustc --package engine --lib --crate-type cdylib",
  "--target wasm32-unknown-unknown --profile wasm --message-format json-render-diagnostics --",
  `-C link-arg=-zstack-size=${STACK_BYTES} -C link-arg=--max-memory=${MOST_BYTES}`,
];
const messages = execFileSync("cargo", command.join(" ").split(" "), {
  cwd: ROOT,
  encoding: "utf8",
  maxBuffer: Number.POSITIVE_INFINITY,
  stdio: ["ignore", "pipe", "inherit"],
  env: {
    ...process.env,
    // With vector instructions, the simulator works on several lanes at once.
    CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS: "-C target-feature=+simd128",
    CFLAGS_wasm32_unknown_unknown: `-isystem "${join(ROOT, "crates/compiler/wasm")}"`,
    CC_SHELL_ESCAPED_FLAGS: "1",
  },
});

/** @type {string[]} */
const files = messages
  .trim()
  .split("\n")
  .flatMap((line) => JSON.parse(line).filenames ?? []);
console.log(files.find((file) => file.endsWith("engine.wasm")));
