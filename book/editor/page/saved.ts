// Keeps a reader's work in the browser. It writes only over what this tab has seen, so neither
// another tab's work nor that of a later book is lost unasked.

import { type Draft, isFiles } from "./sample.ts";

const VERSION = 1;
const PREFIX = "transpose-episodes/work/";

/** Why a draft is not saved. */
export type Obstacle =
  /** The browser's storage is full, or forbidden. */
  | "no-room"
  /** Another tab has saved something else meanwhile. */
  | "other-tab"
  /** What is there is damaged, or in the format of a later book. */
  | "unreadable";

export class Slot {
  readonly key: string;
  /** What was there when this tab last read or wrote it. */
  #seen: string | null = null;

  constructor(id: string) {
    this.key = PREFIX + id;
  }

  /** What is there, as it is. */
  text(): string | null {
    try {
      return localStorage.getItem(this.key);
    } catch {
      // Storage is forbidden. `write` will say so.
      return null;
    }
  }

  read(): Draft | "unreadable" | null {
    const text = this.text();
    const draft = text === null ? null : parse(text);
    if (draft !== "unreadable") this.#seen = text;
    return draft;
  }

  /** `null` empties the slot. */
  write(draft: Draft | null): Obstacle | null {
    const there = this.text();
    if (there === this.#seen || there === null) return this.overwrite(draft);
    return parse(there) === "unreadable" ? "unreadable" : "other-tab";
  }

  overwrite(draft: Draft | null): Obstacle | null {
    const text = draft && JSON.stringify({ version: VERSION, ...draft });
    try {
      if (text !== null) localStorage.setItem(this.key, text);
      else if (this.text() !== null) localStorage.removeItem(this.key);
    } catch {
      return "no-room";
    }
    this.#seen = text;
    return null;
  }
}

function parse(text: string): Draft | "unreadable" {
  try {
    const { version, files, options, launch, hints } = JSON.parse(text);
    const hasTexts = isFiles(files) && typeof options === "string" && typeof launch === "string";
    const isSound = version === VERSION && hasTexts && Number.isInteger(hints);
    return isSound ? { files, options, launch, hints } : "unreadable";
  } catch {
    return "unreadable";
  }
}
