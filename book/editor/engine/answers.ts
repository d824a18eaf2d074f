// What the engine answers. Every string is plain text that may hold a reader's own words, so a
// page sets it as `textContent`. Lines count from 1, and `null` stands for a header's code.

import type { Files, Index3 } from "./requests.ts";

export type Verdict =
  | "ok"
  | "wrong"
  | "race"
  | "uninitialized"
  | "out-of-bounds"
  | "misaligned"
  | "barrier-divergence"
  | "timeout"
  | "compile-error"
  | "unsupported"
  | "invalid-launch";

export type Space = "global" | "shared";
export type AccessKind = "load" | "store" | "atomic";
export type Unit = "sectors" | "wavefronts";

export interface Report {
  /** The same as `episodes check --json` prints. */
  check: Check;
  /** What `episodes check` prints, with no colour. */
  text: string;
  /** What was launched, and at which sizes: one sentence each. Empty if nothing ran. */
  heading: string[];
  /** Whether `check.lines` mean anything. Those of a kernel that stopped short do not. */
  has_costs: boolean;
  /** The most wasteful request of each of `check.lines`, in the same order. */
  pictures: Access[];
  /** The index of the line that wastes the most, if any line wastes. */
  worst: number | null;
  /** A map of a wrong output in characters, under a line that explains them. */
  map: string | null;
  races: Race[];
  /** `check.estimate` as a sentence, or why a sound kernel has none. */
  estimate: string | null;
  /** `check.estimate.limits`, with the names that `episodes estimate` prints. */
  limits: { name: string; microseconds: number }[];
  /** What `warp` and `cell` may ask for. `null` if nothing ran. */
  launch: Launched | null;
}

/** The fields that pages use. "Checking a kernel" in the book has them all. */
export interface Check {
  verdict: Verdict;
  kernel: string | null;
  /** The input. */
  rows: number;
  cols: number;
  /** What is wrong, the root cause first. The compiler's errors are here too. */
  findings: Diagnostic[];
  warnings: Diagnostic[];
  lines: LineCost[];
  counters: Record<string, number>;
  /** What `printf` wrote. */
  printed: string;
  printed_too_much: boolean;
  lines_never_run?: number[];
  /** Only a sound kernel has one. */
  estimate: Estimate | null;
}

export interface Diagnostic {
  /** A verdict for a finding, and a word or two for a warning. */
  kind: string;
  /** Set only if it is not in the main file. */
  file: string | null;
  line: number | null;
  /** The other side of a race or a barrier, or where an undefined value was read. */
  other_line: number | null;
  /** Each line after the first is a detail. */
  message: string;
  help: string | null;
}

/** One kind of access on one line. `actual` and `ideal` are totals over its `requests`. */
export interface LineCost {
  line: number | null;
  space: Space;
  access: AccessKind;
  unit: Unit;
  requests: number;
  actual: number;
  ideal: number;
}

/** Nothing in it was measured on the kernel, so a page always calls it an estimate. */
export interface Estimate {
  card: string;
  rows: number;
  cols: number;
  microseconds: number;
  percent_of_ceiling: number;
  /** The key of the largest of `limits`. */
  limit: string;
  /** The microseconds that each limit would set alone. */
  limits: Record<string, number>;
  advice: { text: string; line: number | null };
  occupancy: { percent: number };
  /** With any, the time is only a guess. */
  caveats: { cause: string; line: number | null }[];
}

export interface Launched {
  grid: Index3;
  block: Index3;
  /** The warps in each block. */
  warps: number;
  /** The array that `cell` looks at. A vector is one row. */
  output: { name: string; rows: number; cols: number } | null;
}

/** One load, store or atomic of one warp. */
export interface Access {
  line: number | null;
  space: Space;
  access: AccessKind;
  /** The array that its first lane reaches, if that is known. */
  array: string | null;
  /** The bytes that each lane moves. */
  bytes: number;
  /** All 32. An idle lane is `null`. */
  lanes: (Lane | null)[];
  /** The banks serve this many neighbouring lanes together. Only those can conflict. */
  lanes_per_phase: number;
  unit: Unit;
  actual: number;
  ideal: number;
  /** A sentence on why it costs more than its ideal, if it does. */
  why: string | null;
}

export interface Lane {
  /** Bytes from the start of the array. */
  offset: number;
  /** Its sector in global memory, or its first bank in shared memory. */
  slot: number;
}

/** A thread at a line. */
export interface Thread {
  block: Index3;
  thread: Index3;
  warp: number;
  lane: number;
  line: number | null;
}

/** An element of an array. */
export interface Place {
  space: Space | "local" | "constant";
  array: string | null;
  /** Bytes from the start of the array. */
  offset: number;
  /** Its row and column, if the array is one of the launch's matrices. */
  cell: [number, number] | null;
  /** As a reader would name it: `in[3][5]`, or `word 101 of tile`. */
  text: string;
}

/** Two accesses to one place, with nothing to order them. */
export interface Race {
  place: Place | null;
  /** In the order in which the simulator ran them. A GPU may run them the other way round. */
  accesses: [RaceAccess, RaceAccess];
}

export interface RaceAccess extends Thread {
  access: AccessKind;
}

export interface WarpTrace {
  /** In the order in which the warp ran them. */
  steps: WarpStep[];
  /** Whether the warp goes on past the limit on steps. */
  is_cut_short: boolean;
}

export type WarpStep =
  | ({ kind: "access" } & Access)
  | { kind: "barrier" | "shuffle" | "bulk-copy"; line: number | null };

export interface CellTrace {
  cell: Place;
  /** From the store that wrote the cell back to the input. */
  steps: CellStep[];
  /** Whether the value has more sources than are listed. */
  is_cut_short: boolean;
  /** What `episodes check --cell` prints of it. */
  text: string;
}

export interface CellStep {
  /** A value that was computed from several has each of them one level deeper. */
  depth: number;
  kind:
    | "store"
    | "load"
    | "atomic"
    | "copy"
    | "shuffle"
    | "compute"
    /** These three end a path. */
    | "input"
    | "unwritten"
    | "unknown";
  by: Thread | null;
  place: Place | null;
  /** The step as a sentence, without its line. */
  text: string;
}

/** An exercise, as a student gets it. */
export interface Task {
  name: string;
  /** The name of the student's file. */
  main: string;
  /** The starter, and its headers. */
  files: Files;
  goals: { text: string; points: number }[];
  /** From a nudge to nearly the answer. */
  hints: string[];
}

export interface Judged {
  points: number;
  max_points: number;
  passed: boolean;
  /** Why it is not sound at every size, if it is not: one sentence, then the details. */
  failure: string | null;
  goals: JudgedGoal[];
  /** Its estimated time as a sentence, if a goal is about that. */
  speed: string | null;
  /** The launch that failed, or else the one that was measured. `null` if it was refused. */
  report: Report | null;
}

export interface JudgedGoal {
  text: string;
  points: number;
  /** A goal is `waiting` while one above it is not met. */
  state: "met" | "missed" | "waiting";
  /** A sentence for each limit that it misses. */
  misses: string[];
}

/** Each file's text, by its path. A path has `/` between its parts. */
export type Folder = Files;
