// What the client and its worker send each other.

import type { Name, Progress, Reason, Takes } from "./requests.ts";

/** Where the engine's files are served. The addresses are absolute. */
export interface Addresses {
  /** `engine.wasm`, gzipped, since many static hosts do not compress WebAssembly. */
  engine: string;
  /** The folder with the compiler's files. It ends in a slash. */
  compiler: string;
}

export interface ToWorker {
  addresses: Addresses;
  name: Name;
  takes: Takes<Name>;
}

export type FromWorker =
  { progress: Progress } | { gives: unknown } | { failure: { reason: Reason; message: string } };
