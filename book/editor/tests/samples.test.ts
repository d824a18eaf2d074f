// Runs all that the pages can open, as it is given, on the engine that the book ships.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { Instance } from "../engine/instance.ts";
import { firstDraft, type Sample } from "../page/sample.ts";
import { BUILT } from "./site.ts";

const read = (path: string) => readFileSync(join(BUILT, path), "utf8");
const filesUnder = (folder: string, ending: string) =>
  readdirSync(join(BUILT, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

// It is given no compiler, so a request that needs one fails.
const wasm = gunzipSync(readFileSync(join(BUILT, "editor/engine.bin")));
const engine = new Instance(await WebAssembly.compile(wasm));
const samples = filesUnder("editor/samples", ".json").map((path): Sample => JSON.parse(read(path)));
const wholeBook = read("print.html");

for (const sample of samples) {
  const { id, main, files, launches, edit, exercise, prepared } = sample;
  if (exercise) {
    test(`${id} leaves something to do`, () => {
      const attempt = { set: exercise.set, exercise: exercise.name, files, prepared };
      const { points, max_points, report, failure } = engine.ask("judge", { attempt });
      assert.ok(points < max_points);
      assert.doesNotMatch(report?.check.verdict ?? "", /compile-error|unsupported/, failure ?? "");
    });
  } else if (edit) {
    test(`${id} does what its chapter says`, () => {
      const { files, options } = firstDraft(sample);
      const kernel = { main, files, options, estimate: launches[0]?.estimate, prepared };
      const { text, check, estimate } = engine.ask("check", { kernel });
      const says = wholeBook.split(`data-editor="${id}"`)[1]?.match(/data-says="(.*?)"/)?.[1];
      const shown = [text, estimate, check.estimate?.advice.text].join("\n");
      assert.ok(says && shown.includes(says), `the report never says "${says}":\n${shown}`);
    });
  } else {
    test(`${id} is sound, unless it says that it is not`, () => {
      for (const { options } of launches) {
        // A reference and a full-size estimate take most of the time, so this leaves them out.
        // The test of parity compares the outputs.
        const quick = options.replace(/--expect \S+\.cu/, "--expect nothing");
        const kernel = { main, files, options: quick, prepared };
        const { check, text } = engine.ask("check", { kernel });
        assert.equal(check.verdict === "ok", !files[main]?.includes("wrong on purpose"), text);
      }
    });
  }
}

test("every exercise of a set that the book sets has a place in a chapter", () => {
  const exercises = samples.flatMap(({ exercise }) => exercise ?? []);
  const ofSets = new Set(exercises.flatMap(({ names }) => names));
  assert.deepEqual(exercises.map(({ name }) => name).sort(), [...ofSets].sort());
});

test("the licences of the packages, the crates and clang are published", () => {
  const licences = read("editor/licences.txt");
  for (const part of [
    "@codemirror/view",
    "browser_wasi_shim",
    "tree-sitter-cuda",
    "LLVM Project",
  ]) {
    assert.ok(licences.slice(licences.indexOf("=====")).includes(part), part);
  }
});
