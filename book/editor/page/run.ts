// What the parts of a report know of the run that they show.

import type { Thread, Work } from "../engine/client.ts";
import { box, button, type Child, element } from "./dom.ts";

export interface Run {
  /** As it was run. The reader may have edited it since. */
  work: Work;
  /** The lines of its main file. */
  lines: string[];
  /** Puts the editor's cursor on a line. */
  goTo(line: number): void;
  /** Tints these lines in the editor. */
  pointAt(lines: (number | null)[]): void;
}

/** A line of the code, whose number leads to it in the editor. */
export function quote(run: Run, line: number | null): Child {
  const text = line === null ? undefined : run.lines[line - 1];
  if (line === null || text === undefined) return null;
  const number = button(`line ${line}`, () => run.goTo(line), "plain");
  return box("quote", number, element("code", {}, text.trim()));
}

export function nameThread({ thread, block, warp, lane }: Thread): string {
  return `Thread (${thread.join(", ")}) of block (${block.join(", ")}): warp ${warp}, lane ${lane}.`;
}
