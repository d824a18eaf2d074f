// Does exercises in their chapters, and hands them to the real `episodes`. EPISODES names it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { unzipSync } from "fflate";
import { newcomer, openEditor, visit } from "./reader.ts";
import { ROOT } from "./site.ts";

const EPISODES = process.env.EPISODES ?? join(ROOT, "target/debug/episodes");

test("two exercises download as a folder that earns the same points", async (context) => {
  const page = await visit(await newcomer(), "episodes/03-shared.html");
  const tile = await openEditor(page, "exercise/tile");
  await tile.press(/Show a hint/);
  // Whole sectors earn 6 of its 10 points.
  await tile.write(readFileSync(join(ROOT, "episode03-shared/tile.cu"), "utf8"));
  assert.equal(await tile.run(), "6 of 10 points.");
  const states = await tile.panel
    .locator(".goals li")
    .evaluateAll((goals) => goals.map((goal) => goal.className));
  assert.deepEqual(states, ["met", "missed"]);

  await page.reload();
  await openEditor(page, "exercise/tile");
  assert.equal(await tile.panel.locator(".hints li").count(), 1);

  await page.goto(page.url().replace("03-shared", "banks"));
  const other = await openEditor(page, "exercise/no_padding");
  await other.replace("// TODO", "// naïve →");
  const zip = await other.download("transpose-exercises.zip");
  const command = await other.status.locator("code").innerText();

  const scratch = mkdtempSync(join(tmpdir(), "book-"));
  context.after(() => rmSync(scratch, { recursive: true }));
  for (const [path, bytes] of Object.entries(unzipSync(zip))) {
    mkdirSync(dirname(join(scratch, path)), { recursive: true });
    writeFileSync(join(scratch, path), bytes);
  }
  assert.match(readFileSync(join(scratch, "transpose-exercises/no_padding.cu"), "utf8"), /naïve →/);
  const words = command.split(" ").slice(1);
  const { stdout, stderr } = spawnSync(EPISODES, words, { cwd: scratch, encoding: "utf8" });
  assert.match(stdout, /^\W*tile\b.*\b6\b.*\b10\b/m, stdout + stderr);
});
