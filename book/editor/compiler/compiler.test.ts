// The real clang, with stand-ins for the network and for Cache Storage.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { DOWNLOAD_BYTES, isClangKept, loadClang, type Progress } from "./download.ts";
import { readFromPackage } from "./package.mjs";

const FOLDER = new URL("https://book.example/editor/compiler/");
const PACKED = gzipSync(await readFromPackage());
const OPTIONS = "-cc1 -triple nvptx64-nvidia-cuda -emit-llvm -x c++ -include prelude.cuh -o -";

const kept = new Map<string, Blob>();
const cache = {
  keys: async () => [...kept.keys()],
  delete: async (address: string) => kept.delete(address),
  put: async (address: URL, response: Response) => kept.set(address.href, await response.blob()),
  match: async ({ href }: URL) => (kept.has(href) ? new Response(kept.get(href)) : undefined),
};
Object.assign(globalThis, { isSecureContext: true, caches: { open: async () => cache } });

function load(answer: () => Response, onProgress = (_: Progress) => {}) {
  globalThis.fetch = async () => answer();
  return loadClang(FOLDER, onProgress);
}

test("a download that fails says why, and is not kept", async () => {
  const brokenOff = new ReadableStream({
    start: (stream) => stream.enqueue(PACKED.subarray(0, 1000)),
    pull: (stream) => stream.error(new TypeError("network error")),
  });
  const failures: [() => Response, RegExp][] = [
    [() => assert.fail("offline"), /broke off/],
    [() => new Response(brokenOff), /broke off/],
    [() => new Response("", { status: 404 }), /does not have the compiler.*404/],
    [() => new Response(PACKED.subarray(0, 1000)), /damaged/],
    [() => new Response("<html>Please log in</html>"), /damaged/],
    [() => new Response(gzipSync("another program")), /damaged/],
  ];
  for (const [answer, message] of failures) {
    await assert.rejects(load(answer), message);
    assert.equal(await isClangKept(FOLDER), false);
  }
});

test("it is downloaded once, and again only if the kept copy is damaged", async () => {
  assert.ok(PACKED.length <= DOWNLOAD_BYTES && PACKED.length > 0.95 * DOWNLOAD_BYTES);
  kept.set("an older release", new Blob());
  const steps: Progress[] = [];
  const download = () =>
    load(
      () => new Response(PACKED),
      (step) => steps.push(step),
    );
  await download();
  assert.deepEqual(steps.at(-1), { loaded: PACKED.length, total: PACKED.length });
  assert.deepEqual([await isClangKept(FOLDER), kept.size], [true, 1]);

  steps.length = 0;
  for (const address of kept.keys()) kept.set(address, new Blob(["damaged"]));
  await download();
  assert.notEqual(steps.length, 0);
});

test("the kept compiler works with no network, and outlives a bomb", async () => {
  const clang = await load(() => assert.fail("offline"));
  const compile = (prelude: string, code: string) =>
    clang.run({
      arguments: [...OPTIONS.split(" "), "kernel.cu"],
      files: [
        ["prelude.cuh", prelude],
        ["kernel.cu", code],
      ],
    });
  assert.match(compile("#define N 7", "int n = N;").ir ?? "", /global i32 7/);
  assert.match(compile("#define N 8", "int n = N;").ir ?? "", /global i32 8/);
  assert.match(compile("#define N 8", "\nint é = M;").log, /^kernel.cu:2:\d+: error.*\n.*int é/);
  assert.match(compile("#error no", "").log, /prelude.cuh:1:2: error: no/);

  const endlessRecursion = `int n = ${"- ".repeat(100_000)}1;`;
  const hugeArray = "char a[400 << 20] = {[(400 << 20) - 1] = 1};";
  for (const bomb of [endlessRecursion, hugeArray]) {
    assert.deepEqual(compile("#define N 7", bomb), { ir: null, log: "" });
  }
  assert.match(compile("#define N 7", "int n = N;").ir ?? "", /global i32 7/);
});
