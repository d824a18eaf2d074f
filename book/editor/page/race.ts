// Shows both accesses of a race.

import type { Race, RaceAccess } from "../engine/client.ts";
import { box, button, element, paragraph } from "./dom.ts";
import { nameThread, quote, type Run } from "./run.ts";
import type { WarpView } from "./warp.ts";

const VERBS = { load: "reads it", store: "writes it", atomic: "changes it with an atomic" };

export function raceView({ place, accesses }: Race, run: Run, warps: WarpView | null): HTMLElement {
  const side = (own: RaceAccess, index: number) =>
    box(
      "side",
      element("b", {}, `${index === 0 ? "One thread" : "Another"} ${VERBS[own.access]}`),
      quote(run, own.line),
      paragraph(nameThread(own)),
      warps && button("See its warp", () => warps.follow({ ...own, offset: place?.offset })),
    );
  return box(
    "race",
    paragraph(`Two threads meet at ${place?.text ?? "one place"}, and either may come first.`),
    box("sides", accesses.map(side)),
  );
}
