// Draws one request of a warp: its lanes on the sectors of global memory, or on the banks of
// shared memory. What it costs is the simulator's count. This only shows where the lanes fall.

import type { Access } from "../engine/client.ts";
import { box, type Child, count, element, paragraph } from "./dom.ts";

const SECTOR_BYTES = 32;
const WORD_BYTES = 4;
const BANKS = 32;
/** The banks are drawn in halves, which stand side by side, or on a phone one above the other. */
const HALF = BANKS / 2;

const KEYS = {
  global: {
    good: "Each strip is a sector.",
    costly: "Each strip is a sector. Its orange bytes are moved, but no lane wants them.",
  },
  shared: {
    good: "Each row is a wavefront.",
    costly: "Each row is a wavefront. The orange lanes have to wait for their bank.",
  },
};

/** The lanes that reach one place. */
interface Spot {
  lanes: number[];
  offset: number;
  slot: number;
}

/** `followed` is a lane to pick out. */
export function drawAccess(access: Access, followed?: number): HTMLElement {
  const { space, unit, actual, ideal, why } = access;
  const cost = `${count(actual, unit.slice(0, -1))}, ideal ${ideal}.`;
  const drawing = (space === "global" ? drawSectors : drawBanks)(access, followed);
  const key = KEYS[space][actual > ideal ? "costly" : "good"];
  return box(
    "access",
    element("p", {}, element("b", { className: actual > ideal ? "costly" : "good" }, cost)),
    why && paragraph(why),
    element("div", { className: `lanes ${unit}`, role: "img", ariaLabel: cost }, drawing),
    paragraph(`${key} A number is a lane, and ∗ is several.`, "faint"),
  );
}

/** Lanes share a spot if they reach the same `bytes`. */
function spots({ lanes }: Access, bytes: number, first = 0, end = lanes.length): Spot[] {
  const found = new Map<string, Spot>();
  for (const [number, lane] of [...lanes.entries()].slice(first, end)) {
    if (!lane) continue;
    const key = `${lane.slot} ${Math.floor(lane.offset / bytes)}`;
    found.set(key, { ...lane, lanes: [...(found.get(key)?.lanes ?? []), number] });
  }
  return [...found.values()];
}

function drawSpot({ lanes }: Spot, column: number, span: number, followed?: number) {
  const cell = element(
    "span",
    { className: "lane", title: `lane ${lanes.join(", ")}` },
    lanes.length > 1 ? "∗" : String(lanes[0]),
  );
  cell.classList.toggle(
    "followed",
    lanes.some((lane) => lane === followed),
  );
  cell.style.gridColumn = `${column + 1} / span ${span}`;
  return cell;
}

function drawSectors(access: Access, followed?: number): Child {
  const all = spots(access, access.bytes);
  const sectors = [...new Set(all.map(({ slot }) => slot))].sort((a, b) => a - b);
  return sectors.map((sector) => {
    const own = all.filter(({ slot }) => slot === sector);
    const inSector = (offset: number) => ((offset % SECTOR_BYTES) + SECTOR_BYTES) % SECTOR_BYTES;
    const cells = own.map((spot) => drawSpot(spot, inSector(spot.offset), access.bytes, followed));
    const start = Math.min(...own.map(({ offset }) => offset - inSector(offset)));
    const isNarrow = access.bytes < WORD_BYTES;
    // A number does not fit on fewer bytes than a word, so the title has the lanes.
    const lanes = own.flatMap((spot) => spot.lanes);
    const title = `byte ${start}${isNarrow ? `, ${nameLanes(lanes)}` : ""}`;
    return box("", box("title", title), box(isNarrow ? "sector narrow" : "sector", cells));
  });
}

function nameLanes(lanes: number[]): string {
  const [first, last] = [Math.min(...lanes), Math.max(...lanes)];
  if (first === last) return `lane ${first}`;
  return last - first + 1 === lanes.length ? `lanes ${first}–${last}` : `${lanes.length} lanes`;
}

function drawBanks(access: Access, followed?: number): Child {
  const { lanes, lanes_per_phase: size, bytes } = access;
  const phases = Array.from({ length: Math.ceil(lanes.length / size) }, (_, phase) => phase * size);
  const span = Math.ceil(bytes / WORD_BYTES);
  return phases.map((first) => {
    const waves = wavefronts(spots(access, WORD_BYTES, first, first + size));
    const halves = [0, HALF].map((firstBank) => drawHalf(waves, firstBank, span, followed));
    const title = phases.length > 1 && box("phase", `lanes ${first} to ${first + size - 1}`);
    return waves.length > 0 && [title, halves];
  });
}

/** A bank serves one word at a time, so each spot takes the first turn in which its bank is free. */
function wavefronts(all: Spot[]): Spot[][] {
  const waves: Spot[][] = [];
  for (const spot of all) {
    const free = waves.find((wave) => wave.every(({ slot }) => slot !== spot.slot));
    if (free) free.push(spot);
    else waves.push([spot]);
  }
  return waves;
}

function drawHalf(waves: Spot[][], firstBank: number, span: number, followed?: number) {
  const numbers = Array.from({ length: HALF }, (_, index) => String(firstBank + index));
  const titles = numbers.map((bank) => element("span", {}, bank));
  const rows = waves.map((wave, turn) => {
    const own = wave.filter(({ slot }) => slot >= firstBank && slot < firstBank + HALF);
    const cells = own.map((spot) => drawSpot(spot, spot.slot - firstBank, span, followed));
    return box(turn === 0 ? "wave" : "wave late", cells);
  });
  const title = box("title", `banks ${firstBank} to ${firstBank + HALF - 1}`);
  return box(waves.length > 8 ? "half tall" : "half", title, box("banks title", titles), rows);
}
