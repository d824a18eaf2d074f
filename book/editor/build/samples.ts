// Writes a file for each thing that a page can open. Each is compiled here, by the same clang as a
// reader's edit, so a reader needs no compiler for it and the two estimates can be compared.

import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { Prepared, Work } from "../engine/client.ts";
import { loadEngine } from "../engine/node.ts";
import { firstDraft, type Sample } from "../page/sample.ts";

/** A sample as `generator/samples.rs` gives it. */
type Marked = Omit<Sample, "id" | "exercise"> | { exercise: string };
type Engine = Awaited<ReturnType<typeof loadEngine>>;

export async function writeSamples(
  marked: Record<string, Marked>,
  wasm: string,
  folder: string,
  cache: string,
) {
  const engine = await loadEngine(wasm);
  const exercises = allExercises(engine);
  const tools = hash(readFileSync(wasm), readFileSync("package-lock.json"));
  const prepare = cached(cache, tools, (work) => engine.ask("prepare", { work }));

  for (const [id, given] of Object.entries(marked)) {
    const sample = "exercise" in given ? exercises.get(given.exercise) : given;
    if (!sample) {
      const names = [...exercises.keys()].join(", ");
      throw new Error(`a page names the ${id.replace("/", " ")}; choose from: ${names}`);
    }
    const prepared = Object.assign({}, ...worksOf({ id, ...sample }).map(prepare));
    const path = join(folder, "samples", `${id}.json`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify({ id, ...sample, prepared } satisfies Sample));
  }
}

function allExercises(engine: Engine): Map<string, Omit<Sample, "id">> {
  const all = new Map<string, Omit<Sample, "id">>();
  for (const set of engine.ask("sets", {})) {
    const tasks = engine.ask("exercises", { set });
    const names = tasks.map(({ name }) => name);
    for (const { name, main, files, goals, hints } of tasks) {
      if (all.has(name)) throw new Error(`two sets have an exercise \`${name}\`; rename one`);
      const exercise = { set, name, names, goals, hints };
      all.set(name, { main, files, launches: [], edit: null, exercise });
    }
  }
  return all;
}

/** All that a reader can run of a sample without typing. */
function worksOf(sample: Sample): Work[] {
  const { main, files, launches, edit, exercise } = sample;
  if (exercise) return [{ set: exercise.set, exercise: exercise.name, files }];
  const edited = edit ? [{ main, files: firstDraft(sample).files, options: edit.options }] : [];
  return [...launches.map(({ options }) => ({ main, files, options })), ...edited];
}

/** `prepare`, with its answers kept in `cache` for as long as the `tools` stay the same. */
function cached(cache: string, tools: string, prepare: (work: Work) => Prepared) {
  const folder = join(cache, tools);
  mkdirSync(folder, { recursive: true });
  for (const older of readdirSync(cache).filter((name) => name !== tools)) {
    rmSync(join(cache, older), { recursive: true });
  }
  let hasSaidSo = false;
  return (work: Work): Prepared => {
    const path = join(folder, `${hash(JSON.stringify(work))}.json`);
    if (!existsSync(path)) {
      if (!hasSaidSo) console.error("note: compiling the book's kernels for its editor");
      hasSaidSo = true;
      // Ctrl-C must not leave half of one.
      writeFileSync(`${path}.new`, JSON.stringify(prepare(work)));
      renameSync(`${path}.new`, path);
    }
    return JSON.parse(readFileSync(path, "utf8"));
  };
}

function hash(...parts: (string | Buffer)[]): string {
  return parts.reduce((sum, part) => sum.update(part), createHash("sha256")).digest("hex");
}
