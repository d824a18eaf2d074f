// Tells where one cell of the output came from.

import type { CellStep, CellTrace, Launched } from "../engine/client.ts";
import { box, button, type Child, element, fill, fold, indexField, paragraph } from "./dom.ts";
import { quote, type Run } from "./run.ts";
import { Runner } from "./runner.ts";
import type { WarpView } from "./warp.ts";

type Output = NonNullable<Launched["output"]>;

export function cellView(run: Run, warps: WarpView, { name, rows, cols }: Output): HTMLElement {
  const [runner, story] = [new Runner(), box("story")];
  const [row, col] = [indexField("Row", rows), indexField(rows > 1 ? "Column" : "Index", cols)];
  // In a transpose the corner stays where it is, so its story says the least.
  col.input.value = String(Math.min(1, cols - 1));
  const marker = box("marker");

  async function trace(): Promise<void> {
    const cell = { row: row.input.valueAsNumber, col: col.input.valueAsNumber };
    marker.style.left = `${(100 * (cell.col + 0.5)) / cols}%`;
    marker.style.top = `${(100 * (cell.row + 0.5)) / rows}%`;
    const told = await runner.ask("cell", { work: run.work, ...cell });
    fill(story, told && tell(told, run, warps));
    run.pointAt(told?.steps.map(({ by }) => by?.line ?? null) ?? []);
  }

  // The fields do the same for a keyboard.
  const matrix = element("div", { className: "matrix", ariaHidden: "true" }, marker);
  matrix.classList.toggle("vector", rows === 1);
  matrix.onclick = ({ clientX, clientY }) => {
    const { left, top, width, height } = matrix.getBoundingClientRect();
    const pick = (share: number, count: number) =>
      String(Math.min(Math.max(Math.floor(share * count), 0), count - 1));
    row.input.value = pick((clientY - top) / height, rows);
    col.input.value = pick((clientX - left) / width, cols);
    trace();
  };
  const form = element("form", { className: "row" }, row.label, col.label);
  form.append(element("button", {}, "Trace"));
  form.onsubmit = (event) => {
    event.preventDefault();
    trace();
  };

  const size = rows > 1 ? `${rows} rows and ${cols} columns` : `${cols} elements`;
  const choice = box(
    "",
    paragraph(`\`${name}\` has ${size}. Click on one cell, or name it.`),
    form,
  );
  return fold(
    "Trace a cell of the output",
    [box("picker", matrix, choice), runner.element, story],
    trace,
  );
}

function tell({ cell, steps, is_cut_short }: CellTrace, run: Run, warps: WarpView): Child {
  const item = ({ depth, kind, by, place, text }: CellStep) => {
    const access = kind === "load" || kind === "store" || kind === "atomic" ? kind : undefined;
    const follow = by && (() => warps.follow({ ...by, access, offset: place?.offset }));
    const words = paragraph(`${text.replace(/^thread/, "Thread")}.`);
    if (follow && access) words.append(" ", button("See its warp", follow, "plain"));
    const made = element("li", {}, words, by && quote(run, by.line));
    made.style.marginLeft = `${Math.min(depth, 4)}em`;
    return made;
  };
  return [
    paragraph(`The story of \`${cell.text}\`, from its last step back to its first:`),
    element("ol", {}, steps.map(item)),
    is_cut_short && paragraph("It has more sources than these.", "faint"),
  ];
}
