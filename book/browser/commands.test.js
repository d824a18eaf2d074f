// Follows the chapters' instructions with the real `episodes` command, and compares what it prints
// with what they promise. EPISODES names the program.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));
const EPISODES = process.env.EPISODES ?? join(ROOT, "target/debug/episodes");
// The least and the most that the estimated time is multiplied by.
// "How fast could it be?" says to trust only a change of a fifth or more.
const EFFECTS = {
  "much faster": [0, 0.5],
  faster: [0.5, 1 / 1.2],
  level: [0.95, 1.05],
  slower: [1.2, 2],
  "much slower": [2, Infinity],
};

const scratch = mkdtempSync(join(tmpdir(), "book-"));
const mine = join(scratch, "mine.cu");
after(() => rmSync(scratch, { recursive: true }));

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const commands = (text) => text.match(/^episodes .*/gm);

function run(command) {
  const words = command
    .split(" ")
    .slice(1)
    .map((word) => (word === "mine.cu" ? mine : word.replaceAll('"', "")));
  const { error, status, stdout, stderr } = spawnSync(EPISODES, words, {
    cwd: ROOT,
    encoding: "utf8",
  });
  assert.ifError(error);
  return { status, stdout, all: stdout + stderr };
}

// Writes `mine.cu` as the section says.
function makeEdit(section) {
  let code = read(section.match(/Save a copy of \[`(.*?)`/)[1]);
  for (const hunk of section
    .match(/```diff\n(.*?)```/s)[1]
    .split(/^@@.*\n/m)
    .slice(1)) {
    const side = (other) =>
      hunk
        .split("\n")
        .filter((line) => line[0] !== other)
        .map((line) => line.slice(1))
        .join("\n");
    assert.ok(code.includes(side("+")), hunk);
    code = code.replace(side("+"), () => side("-"));
  }
  writeFileSync(mine, code);
}

test("both of chapter 0's programs run with no GPU", () => {
  const both = commands(read("book/src/episodes/00-launch.md").split("## An edit to try")[0]);
  assert.equal(both.length, 2);
  for (const command of both) {
    const { status, stdout, all } = run(command);
    assert.deepEqual([status, stdout], [0, "All 65536 floats are right.\n"], all);
  }
});

for (const name of readdirSync(join(ROOT, "book/src"), { recursive: true }).filter((name) =>
  name.endsWith(".md"),
)) {
  const section = read(`book/src/${name}`).split("# An edit to try")[1];
  if (!section) continue;
  test(`the edit that ends ${name} does what the chapter says`, () => {
    makeEdit(section);
    const [effect, says] = ["effect", "says"].map(
      (key) => section.match(`data-${key}="(.*?)"`)?.[1],
    );
    const [edited, original] = commands(section).reverse();
    const report = run(edited).all;
    assert.ok(report.includes(says), `the report never says "${says}":\n${report}`);
    if (!original) return;

    const estimates = [original, edited].map((command) =>
      JSON.parse(run(`${command} --json`).stdout),
    );
    assert.notDeepEqual(
      estimates[0].limits,
      estimates[1].limits,
      "the compiler has undone the edit",
    );
    const [before, now] = estimates.map(({ microseconds }) => microseconds);
    const [least, most] = EFFECTS[effect];
    assert.ok(
      least < now / before && now / before < most,
      `${before} µs became ${now}, which is not "${effect}"`,
    );
    const check = run(
      `${edited.replace("estimate", "check").replace(/ --(size|card) \S+/g, "")} --size 128`,
    );
    assert.equal(check.status, 0, check.all);
  });
}
