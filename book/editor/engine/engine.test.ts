// The engine as WebAssembly, with its real compiler. BOOK_ENGINE names the built engine.wasm.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Instance, NeedsCompiler } from "./instance.ts";
import { loadEngine } from "./node.ts";
import type { Kernel } from "./requests.ts";

const PATH = process.env.BOOK_ENGINE ?? assert.fail("set BOOK_ENGINE to the built engine.wasm");
const TILE = readFileSync(new URL("../../../episode03-shared/tile.cu", import.meta.url), "utf8");
const engine = await loadEngine(PATH);

function kernel(text: string, options = ""): Kernel {
  return { files: { "k.cu": text }, main: "k.cu", options };
}

function verdictOf(text: string, options = "") {
  return engine.ask("check", { kernel: kernel(text, options) }).check.verdict;
}

test("a missing barrier shows as a race, in a warp's steps and in a cell", () => {
  const work = kernel(TILE.replace("__syncthreads();", ""), "--size 64");
  const { check, races } = engine.ask("check", { kernel: work });
  assert.equal(check.verdict, "race");
  assert.deepEqual(races[0]?.accesses.map(({ access }) => access).sort(), ["load", "store"]);
  const { steps } = engine.ask("warp", { work, block: [0, 0, 0], warp: 0 });
  assert.deepEqual([...new Set(steps.map(({ kind }) => kind))], ["access"]);
  assert.equal(engine.ask("cell", { work, row: 40, col: 3 }).steps.at(-1)?.kind, "unwritten");
});

test("a prepared exercise is judged with no compiler, until it is edited", () => {
  const [set, exercise] = ["transpose", "no_padding"];
  const { main, files } =
    engine.ask("exercises", { set }).find(({ name }) => name === exercise) ?? assert.fail();
  const prepared = engine.ask("prepare", { work: { set, exercise, files } });
  const bare = new Instance(new WebAssembly.Module(readFileSync(PATH)));
  assert.equal(bare.ask("judge", { attempt: { set, exercise, files, prepared } }).passed, false);

  const turned = files[main]?.replace(
    /tile\[(row|col)\]\[(row|col)\]/g,
    "tile[$1][($1 + $2) % 32]",
  );
  const attempt = { set, exercise, files: { [main]: turned ?? "" }, prepared };
  assert.throws(() => bare.ask("judge", { attempt }), NeedsCompiler);
  bare.clang = engine.clang;
  assert.equal(bare.ask("judge", { attempt }).passed, true);
});

test("an endless loop gets a verdict", () => {
  assert.equal(
    verdictOf(TILE.replace("__syncthreads();", "while (n) __syncthreads();")),
    "timeout",
  );
});

test("an index at the end of 32 bits is out of bounds", () => {
  const text = "__global__ void k(char* out, const char* in, unsigned at) { *out = in[at]; }";
  const options = "--block 1 --grid 1 --args out[1],in[8],4294967295 --expect nothing";
  assert.equal(verdictOf(text, options), "out-of-bounds");
});

test("an index that overflows only in a launch too large for 32 bits is found", () => {
  const copy = (size: string) => `__global__ void k(float* out, const float* in, size_t n) {
      unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
      if (at < n) out[at] = in[at];
    }
    void run(float* a, float* b) {
      size_t n = ${size};
      k<<<n / 256, 256>>>(a, b, n);
    }`;
  assert.equal(verdictOf(copy("1ull << 31"), "--copy"), "ok");
  assert.equal(verdictOf(copy("5ull << 30"), "--copy"), "wrong");
});

test("a lack of memory says so, and the next request works", () => {
  const text = "__global__ void k(float* out, const float* in) { *out = *in; }";
  const options = "--block 1 --grid 1 --args out[270000000],in[1] --expect nothing";
  assert.throws(() => verdictOf(text, options), { reason: "memory" });
  assert.equal(verdictOf(TILE, "--size 32"), "ok");
});

test("text that is not well formed is still checked", () => {
  assert.equal(verdictOf(`// \ud83d\n${TILE}`, "--size 32"), "ok");
});
