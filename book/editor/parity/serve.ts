// The browser's side of the comparison: the engine in the file that is named, with its own clang.
// Each line of the input is a request in JSON, and is answered by one line.

import { createInterface } from "node:readline";
import { loadEngine } from "../engine/node.ts";
import { Failure } from "../engine/requests.ts";

const engine = await loadEngine(process.argv[2] ?? "engine.wasm");
for await (const line of createInterface({ input: process.stdin })) {
  const { name, takes } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ Ok: engine.ask(name, takes) }));
  } catch (error) {
    // A crash must not pass for a refusal.
    if (!(error instanceof Failure) || error.reason === "crash") throw error;
    console.log(JSON.stringify({ Err: error.message }));
  }
}
