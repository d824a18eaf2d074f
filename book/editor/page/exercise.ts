// What an exercise has besides its code: goals, hints, and the folder to hand in.

import { strToU8, zipSync } from "fflate";
import type { Files, Judged, JudgedGoal } from "../engine/client.ts";
import { box, button, count, download, element, fill, paragraph, prose, sentence } from "./dom.ts";
import type { Runner } from "./runner.ts";
import type { Draft, Exercise } from "./sample.ts";

const STATES = { met: "✓", missed: "✗", waiting: "·" };

/** The goals, with what the last run made of them. */
export function goalsView({ goals }: Exercise, judged: Judged | null): HTMLElement {
  const item = ({ text, points, state, misses }: JudgedGoal) =>
    element(
      "li",
      { className: state },
      element("span", { role: "img", ariaLabel: state }, STATES[state]),
      box(
        "",
        prose(text),
        element("span", { className: "faint" }, ` (${count(points, "point")})`),
        misses.map((miss) => paragraph(miss, "faint")),
      ),
    );
  const all = judged?.goals ?? goals.map((goal) => ({ ...goal, state: "waiting", misses: [] }));
  // After its first line, a failure repeats the report.
  const failure = judged?.report ? judged.failure?.split("\n")[0] : judged?.failure;
  return box(
    "goals",
    element("h4", {}, judged ? `Goals: ${score(judged)}` : "Goals"),
    element("ul", {}, (all as JudgedGoal[]).map(item)),
    failure ? paragraph(sentence(failure), "bad lines") : null,
    judged?.speed ? paragraph(judged.speed, "faint") : null,
  );
}

export function score({ points, max_points }: Judged): string {
  return `${points} of ${count(max_points, "point")}`;
}

export class Hints {
  readonly #all: string[];
  readonly #list = element("ol", { ariaLive: "polite" });
  readonly #more: HTMLButtonElement;
  readonly element: HTMLElement;

  constructor(all: string[], onChange: () => void) {
    this.#all = all;
    this.#more = button("", () => {
      this.shown += 1;
      onChange();
    });
    this.element = element("div", { className: "hints", hidden: all.length === 0 });
    this.element.append(this.#list, this.#more);
  }

  get shown(): number {
    return this.#list.children.length;
  }

  set shown(count: number) {
    const items = this.#all.slice(0, count).map((hint) => element("li", {}, prose(hint)));
    fill(this.#list, items);
    const left = this.#all.length - items.length;
    this.#more.textContent = left > 0 ? `Show a hint (${left} left)` : "No more hints";
    // A disabled button would drop the keyboard's focus.
    this.#more.ariaDisabled = String(left === 0);
  }
}

/** Downloads every exercise of a set as one folder. `workOn` gives the reader's work on each. */
export async function downloadFolder(
  { set, names }: Exercise,
  workOn: (name: string) => Draft | "unreadable" | null,
  runner: Runner,
): Promise<void> {
  const files: Files = {};
  const unreadable = [];
  for (const name of names) {
    const work = workOn(name);
    if (work === "unreadable") unreadable.push(`\`${name}.cu\``);
    else Object.assign(files, work?.files);
  }
  const folder = await runner.ask("folder", { set, files });
  if (!folder) return;

  const name = `${set}-exercises`;
  const entries = Object.entries(folder).map(([path, text]) => [`${name}/${path}`, strToU8(text)]);
  download(`${name}.zip`, zipSync(Object.fromEntries(entries)).slice());
  if (unreadable.length > 0) {
    const lost = unreadable.join(", ");
    runner.say(`The saved work on ${lost} cannot be read, so the folder has the starter.`, "bad");
  } else {
    runner.say(`Unpack it, and run \`episodes grade ${name} --rubric ${name}/rubric.toml\`.`);
  }
}
