// What a page may ask of the engine. `crates/engine/src/request.rs` reads the same shapes.

import type { CellTrace, Folder, Judged, Report, Task, WarpTrace } from "./answers.ts";

/** The text of each file, by its name. A `.npy` file is in base64. */
export type Files = Record<string, string>;

/** `x`, `y` and `z`, as in `blockIdx` and `threadIdx`. */
export type Index3 = [number, number, number];

/** A built-in set of exercises, as `episodes start --set` names it: "transpose", "modern"... */
export type SetName = string;

/**
 * What the compiler made of some files, from a `prepare` request. It is opaque. The engine uses
 * it only while the files are the same, so it is safe to pass along after an edit.
 */
export type Prepared = Record<string, unknown>;

/** Any kernel. It is checked as `episodes check MAIN OPTIONS` would check it. */
export interface Kernel {
  /** The kernel's file, with its headers and the reference that `--expect` names. */
  files: Files;
  /** The name of the file to check. */
  main: string;
  /** Options such as `--block 32x8 --size 64`. They override the file's `// launch:` line. */
  options?: string;
  /** `--size` and `--card` for the estimate alone, as in `--size 8191x8193 --card h200`. */
  estimate?: string;
  prepared?: Prepared;
}

/** A try at a built-in exercise. */
export interface Attempt {
  set: SetName;
  exercise: string;
  /** The student's `NAME.cu`, and any header that they have changed. */
  files: Files;
  prepared?: Prepared;
}

export type Work = Kernel | Attempt;

/** Each request by its name, with what it takes and what it gives. */
export interface Requests {
  /** Checks a kernel, and estimates its time if it is sound. */
  check: { takes: { kernel: Kernel }; gives: Report };
  /** Gives an attempt the points that `episodes grade` would. */
  judge: { takes: { attempt: Attempt }; gives: Judged };
  /** Each access of one warp, in the launch that the work's report is about. */
  warp: { takes: { work: Work; block: Index3; warp: number }; gives: WarpTrace };
  /** Where one cell of the output came from, in the same launch. */
  cell: { takes: { work: Work; row: number; col: number }; gives: CellTrace };
  /** The sets whose exercises are the same for everyone. */
  sets: { takes: Record<string, never>; gives: SetName[] };
  /** The exercises of a set, with their starters, goals and hints. It needs no compiler. */
  exercises: { takes: { set: SetName }; gives: Task[] };
  /** The folder that `episodes start` writes, with the student's `files` in it. No compiler. */
  folder: { takes: { set: SetName; files: Files }; gives: Folder };
  /** Compiles all that a work needs, so that a page can run it with no compiler. */
  prepare: { takes: { work: Work }; gives: Prepared };
}

export type Name = keyof Requests;
export type Takes<N extends Name> = Requests[N]["takes"];
export type Gives<N extends Name> = Requests[N]["gives"];

export type Stage = "compiling" | "checking" | "estimating" | "tracing";

/** What the engine is busy with. */
export type Progress =
  | { stage: "downloading"; what: "engine" | "compiler"; loaded: number; total: number | null }
  | { stage: Stage };

/** Why a request has no answer. A kernel that is at fault still has one: its verdict. */
export type Reason =
  /** The request does not fit the kernel, as with a bad option or a cell that is not there. */
  | "refused"
  /** `stop` was called. */
  | "stopped"
  | "time-limit"
  | "memory"
  | "download"
  | "crash";

/** A request that has no answer. The message is for the reader, and is plain text. */
export class Failure extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}
