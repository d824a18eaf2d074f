// What a page opens in the editor. `build/samples.ts` writes one file for each.

import type { Files, Prepared, SetName, Task } from "../engine/client.ts";

export interface Sample {
  /** The reader's work on it is saved under this. */
  id: string;
  /** The name of the kernel's file. */
  main: string;
  /** The book's own text of each file. */
  files: Files;
  /** There is at least one, unless it is an exercise. */
  launches: Launch[];
  /** An edit to try, which the editor starts with. */
  edit: { text: string; options: string } | null;
  exercise?: Exercise;
  /** All of the above, compiled. */
  prepared?: Prepared;
}

/** One way to run a file. */
export interface Launch {
  name: string;
  /** As `episodes check` takes them. */
  options: string;
  /** The size and the card of the estimate. */
  estimate: string;
}

export interface Exercise extends Pick<Task, "name" | "goals" | "hints"> {
  set: SetName;
  /** All that its set has. */
  names: string[];
}

/** All that a reader can change. */
export interface Draft {
  files: Files;
  options: string;
  /** The name of the launch that the options started from. */
  launch: string;
  /** How many hints are shown. */
  hints: number;
}

export function firstDraft({ main, files, launches: [launch], edit }: Sample): Draft {
  return {
    files: edit ? { ...files, [main]: edit.text } : files,
    options: edit?.options ?? launch?.options ?? "",
    launch: launch?.name ?? "",
    hints: 0,
  };
}

export function isSameText(one: Files, other: Files): boolean {
  return Object.keys({ ...one, ...other }).every((name) => one[name] === other[name]);
}

export function isFiles(value: unknown): value is Files {
  const isTable = typeof value === "object" && value !== null && !Array.isArray(value);
  return isTable && Object.values(value).every((text) => typeof text === "string");
}
