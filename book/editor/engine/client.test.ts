// The client and its worker, in a real browser: whatever ends a request, the next one works.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { startChromium } from "../tests/browsers.js";
import type { Engine, Failure, Settings } from "./client.ts";

const WASM = process.env.BOOK_ENGINE ?? assert.fail("set BOOK_ENGINE to the built engine.wasm");
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const TILE = readFileSync(here("../../../episode03-shared/tile.cu"), "utf8");
/** The compiler works on it for minutes, in little memory. */
const BOMB = `constexpr int spin() { int n = 0; for (int i = 0; i < 200000; ++i) n ^= i; return n; }
  template <int N> struct S { static_assert(spin() + N >= 0); };
  ${Array.from({ length: 5000 }, (_, n) => `S<${n}> s${n};`).join("")}`;

const folder = mkdtempSync(join(tmpdir(), "engine-"));
const entryPoints = [here("client.ts"), here("worker.ts")];
buildSync({ entryPoints, bundle: true, format: "esm", outdir: folder });
writeFileSync(join(folder, "engine.bin"), gzipSync(readFileSync(WASM), { level: 1 }));
execFileSync(process.execPath, [here("../compiler/pack.mjs"), folder]);

/** The next file whose name matches breaks off halfway, or stands still there. */
let mishap: { name: RegExp; breaks: boolean } | null = null;
const server = createServer((request, response) => {
  const file = join(folder, basename(request.url ?? ""));
  if (request.url === "/") return response.writeHead(200, { "content-type": "text/html" }).end();
  if (!existsSync(file)) return response.writeHead(404).end();
  const bytes = readFileSync(file);
  response.writeHead(200, { "content-type": "text/javascript", "content-length": bytes.length });
  if (!mishap?.name.test(file)) return response.end(bytes);
  const { breaks } = mishap;
  mishap = null;
  response.write(bytes.subarray(0, bytes.length / 2), () => breaks && response.destroy());
});
await once(server.listen(0, "127.0.0.1"), "listening");

const browser = await startChromium();
const page = await browser.newPage();
await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
after(async () => {
  await browser.close();
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

/** The page's engine, and the limits that it reads for each request. */
declare const engine: Engine;
declare const seconds: NonNullable<Settings["seconds"]>;
await page.evaluate(async () => {
  const [client, worker, wasm] = ["client.js", "worker.js", "engine.bin"].map((it) => `/${it}`);
  const { Engine } = await import(`${client}`);
  const seconds = {};
  const engine = new Engine({ worker, engine: wasm, compiler: location.href, seconds });
  Object.assign(globalThis, { engine, seconds });
});

/** The verdict, or why there is none. With `stopAt`, it is stopped when that stage begins. */
function check(text: string, limits: Settings["seconds"] = {}, stopAt = "") {
  return page.evaluate(
    ({ text, limits, stopAt }) => {
      Object.assign(seconds, { downloading: undefined, compiling: undefined }, limits);
      const kernel = { files: { "k.cu": text }, main: "k.cu", options: "--size 32" };
      return engine
        .ask("check", { kernel }, ({ stage }) => stage === stopAt && engine.stop())
        .then(({ check }) => check.verdict)
        .catch(({ reason, message }: Failure) => `${reason}: ${message}`);
    },
    { text, limits, stopAt },
  );
}

test("each download may be lost or stand still", async () => {
  for (const [name, said] of [
    [/worker/, /^download: the engine could not be loaded/],
    [/engine\.bin/, /^download: the engine could not be loaded/],
    [/clang/, /^download: .* compiler broke off/],
  ] as const) {
    mishap = { name, breaks: true };
    assert.match(await check(TILE), said);
  }
  mishap = { name: /clang/, breaks: false };
  assert.match(await check(TILE, { downloading: 1 }), /^download: .* stood still for 1 s/);
  assert.equal(await check(TILE), "ok");
});

test("a compiler bomb can be stopped, or runs into the limit", async () => {
  assert.match(await check(BOMB, {}, "compiling"), /^stopped/);
  assert.match(await check(BOMB, { compiling: 1 }), /^time-limit: it was still compiling/);
  assert.equal(await check(TILE), "ok");
});

test("stop also ends the requests that wait", async () => {
  const reasons = await page.evaluate(() => {
    const asked = [engine.ask("sets", {}), engine.ask("sets", {})];
    engine.stop();
    return Promise.all(asked.map((answer) => answer.catch(({ reason }: Failure) => reason)));
  });
  assert.deepEqual(reasons, ["stopped", "stopped"]);
  assert.equal(await check(TILE), "ok");
});
