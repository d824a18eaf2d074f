// A link carries a kernel in its fragment, which a browser sends to no server.

import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import type { Files } from "../engine/client.ts";
import { isFiles } from "./sample.ts";

/** The number is the format's version. */
const PREFIX = "#code1=";
/** The most that a link unpacks to. */
const MOST_BYTES = 256 * 1024;
const MOST_FILES = 16;

export interface Shared {
  main: string;
  files: Files;
  options: string;
  /** The size and the card of the estimate. */
  estimate: string;
}

export function toFragment(shared: Shared): string {
  const bytes = strToU8(JSON.stringify(shared));
  if (bytes.length > MOST_BYTES) {
    throw new Error(`A link holds at most ${MOST_BYTES / 1024} KiB. Download the file instead.`);
  }
  const base64 = btoa(strFromU8(deflateSync(bytes), true));
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** `null` if the fragment is something else, such as a heading's anchor. */
export function fromFragment(fragment: string): Shared | null {
  if (!/^#code\d+=/.test(fragment)) return null;
  if (!fragment.startsWith(PREFIX)) {
    throw new Error("This link is from a later version of the book. Open it there.");
  }
  const shared = unpack(fragment.slice(PREFIX.length));
  if (shared) return shared;
  throw new Error("This link is damaged. Perhaps it was cut short: ask for the whole of it.");
}

function unpack(text: string): Shared | null {
  try {
    const packed = strToU8(atob(text.replaceAll("-", "+").replaceAll("_", "/")), true);
    // What does not fit is dropped, and the rest is then no JSON.
    const bytes = inflateSync(packed, { out: new Uint8Array(MOST_BYTES) });
    const { main, files, options, estimate } = JSON.parse(strFromU8(bytes));
    const hasTexts = [main, options, estimate].every((field) => typeof field === "string");
    const hasFiles = isFiles(files) && Object.keys(files).length <= MOST_FILES;
    const isSound = hasTexts && hasFiles && Object.hasOwn(files, main);
    return isSound ? { main, files, options, estimate } : null;
  } catch {
    return null;
  }
}
