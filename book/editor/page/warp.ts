// Steps through the accesses of one warp.

import type { Index3, Launched, Thread, WarpStep, WarpTrace } from "../engine/client.ts";
import { box, button, type Child, element, fill, fold, indexField, paragraph } from "./dom.ts";
import { drawAccess } from "./lanes.ts";
import { quote, type Run } from "./run.ts";
import { Runner } from "./runner.ts";

const OTHER_STEPS = {
  barrier: "The warp waits at a barrier.",
  shuffle: "The lanes trade values, with no memory.",
  "bulk-copy": "The hardware makes a copy, which no lane carries.",
};

/** A thread at one of its accesses. */
export type Followed = Thread & { access?: string; offset?: number };

export class WarpView {
  readonly element: HTMLDetailsElement;
  readonly #run: Run;
  readonly #runner = new Runner();
  readonly #fields: HTMLInputElement[];
  readonly #form: HTMLFormElement;
  readonly #steps = box("steps");
  #hasAsked = false;

  constructor(run: Run, { grid, warps }: Launched) {
    const blocks = ["x", "y", "z"].map((axis, at) => indexField(`Block ${axis}`, grid[at] ?? 1));
    const fields = [...blocks, indexField("Warp", warps)];
    this.#run = run;
    this.#fields = fields.map(({ input }) => input);
    const labels = fields.map(({ label }) => label);
    this.#form = element("form", { className: "row" }, labels, element("button", {}, "Follow"));
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#trace();
    };
    const content = [this.#form, this.#runner.element, this.#steps];
    this.element = fold("Follow a warp", content, () => this.#hasAsked || this.#trace());
  }

  /** Opens at a thread's access, with its lane picked out. */
  async follow(thread: Followed): Promise<void> {
    const values = [...thread.block, thread.warp];
    for (const [at, field] of this.#fields.entries()) field.value = String(values[at]);
    const traced = this.#trace(thread);
    this.element.open = true;
    await traced;
    this.#steps.querySelector("input")?.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "nearest" });
  }

  async #trace(followed?: Followed): Promise<void> {
    this.#hasAsked = true;
    const [x = 0, y = 0, z = 0, warp = 0] = this.#fields.map((field) => field.valueAsNumber);
    const block: Index3 = [x, y, z];
    const trace = await this.#runner.ask("warp", { work: this.#run.work, block, warp });
    fill(this.#steps, trace && this.#stepper(trace, followed));
  }

  #stepper({ steps, is_cut_short }: WarpTrace, followed?: Followed): Child {
    if (steps.length === 0) return paragraph("This warp touches no memory.");
    const slider = element("input", { type: "range", min: "1", max: String(steps.length) });
    slider.ariaLabel = "Step";
    const [position, shown] = [element("span", {}), box("step")];
    const show = (number: number) => {
      const step = steps[number - 1];
      if (!step) return;
      slider.value = String(number);
      position.textContent = `${number} of ${steps.length}${is_cut_short ? ", and more" : ""}`;
      slider.ariaValueText = `${position.textContent}: ${describe(step)}`;
      const picture = step.kind === "access" && drawAccess(step, followed?.lane);
      fill(shown, quote(this.#run, step.line), paragraph(describe(step)), picture);
      this.#run.pointAt([step.line]);
    };
    slider.oninput = () => show(slider.valueAsNumber);
    show(1 + Math.max(0, followed ? steps.findIndex((step) => isAt(step, followed)) : 0));

    const back = button("← Back", () => show(slider.valueAsNumber - 1));
    const next = button("Next →", () => show(slider.valueAsNumber + 1));
    return [box("row", back, next, slider, position), shown];
  }
}

function describe(step: WarpStep): string {
  if (step.kind !== "access") return OTHER_STEPS[step.kind];
  const { space, access, array, bytes } = step;
  const where = array ? ` ${{ load: "from", store: "to", atomic: "on" }[access]} \`${array}\`` : "";
  return `A ${space} ${access}${where}, ${bytes} byte${bytes === 1 ? "" : "s"} a lane.`;
}

/** A line in a loop comes many times, and only one of them reaches the place in question. */
function isAt(step: WarpStep, { line, lane, access, offset }: Followed): boolean {
  if (step.line !== line) return false;
  if (step.kind !== "access") return offset === undefined;
  const start = step.lanes[lane]?.offset;
  if (start === undefined || (access !== undefined && access !== step.access)) return false;
  return offset === undefined || (start <= offset && offset < start + step.bytes);
}
