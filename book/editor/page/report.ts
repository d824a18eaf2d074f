// A check's report: under the code, and as notes in it.

import type { Diagnostic, Estimate, LineCost, Report } from "../engine/client.ts";
import { cellView } from "./cell.ts";
import { box, type Child, element, figure, fill, fold, paragraph, printout, prose } from "./dom.ts";
import { estimateView } from "./estimate.ts";
import { drawAccess } from "./lanes.ts";
import type { Note } from "./marks.ts";
import { raceView } from "./race.ts";
import { quote, type Run } from "./run.ts";
import { WarpView } from "./warp.ts";

/** One mistake can set off hundreds of a compiler's errors. */
const MOST_SHOWN = 20;

export class ReportView {
  readonly element: HTMLElement;
  readonly #report: Report;
  readonly #run: Run;
  readonly #estimate = box("estimate");

  constructor(report: Report, run: Run) {
    const { check, heading, map, races, launch } = report;
    const warps = launch && new WarpView(run, launch);
    const verdict = `verdict ${check.verdict === "ok" ? "good" : "bad"}`;
    this.#report = report;
    this.#run = run;
    this.element = box(
      "report",
      element("p", {}, "Verdict: ", element("b", { className: verdict }, check.verdict)),
      heading.length > 0 && paragraph(heading.join("\n"), "faint lines"),
      diagnostics(check.findings, "bad", run),
      races.slice(0, 1).map((race) => raceView(race, run, warps)),
      map && printout(map),
      diagnostics(check.warnings, "warning", run),
      check.printed && [element("h4", {}, "What it printed"), printout(check.printed)],
      check.printed_too_much && paragraph("It printed more than this.", "faint"),
      this.#estimate,
      report.has_costs && pictures(report, run),
      warps && [element("h4", {}, "See it run"), warps.element],
      warps && launch.output && cellView(run, warps, launch.output),
      fold("The report as a terminal shows it", printout(report.text)),
    );
    this.compareWith(null);
  }

  compareWith(unedited: Estimate | null): void {
    fill(this.#estimate, estimateView(this.#report, this.#run, unedited));
  }
}

export function notesOf({ check, has_costs }: Report): Note[] {
  const costs = (has_costs ? check.lines : []).map((cost) => ({
    line: cost.line,
    tone: cost.actual > cost.ideal ? ("costly" as const) : ("good" as const),
    text: describe(cost),
  }));
  const faults = (all: Diagnostic[], tone: Note["tone"]) =>
    all
      .slice(0, MOST_SHOWN)
      .filter(({ file }) => file === null)
      .flatMap(({ kind, line, other_line, message }) => [
        { line, tone, text: `${tone === "bad" ? kind : "warning"}: ${message.split("\n")[0]}` },
        {
          line: other_line === line ? null : other_line,
          tone,
          text: `${kind}: this line takes part too; see line ${line}`,
        },
      ]);
  const all = [...faults(check.findings, "bad"), ...faults(check.warnings, "warning"), ...costs];
  return all.filter((note): note is Note => note.line !== null);
}

function describe({ space, access, unit, requests, actual, ideal }: LineCost): string {
  const [each, best] = [figure(actual / requests), figure(ideal / requests)];
  const cost = `${each} ${each === "1" ? unit.slice(0, -1) : unit}`;
  return `${space} ${access}: ${cost}, ideal ${best}`;
}

function diagnostics(all: Diagnostic[], tone: Note["tone"], run: Run): Child {
  const one = ({ kind, file, line, message, help }: Diagnostic) => {
    const [first = "", ...details] = message.split("\n");
    const title = tone === "bad" ? kind : `warning (${kind})`;
    return box(
      `finding ${tone}`,
      element("p", {}, element("b", {}, `${title}: `), prose(first)),
      file === null
        ? quote(run, line)
        : paragraph(`In \`${file}\`${line ? `, line ${line}` : ""}.`),
      details.length > 0 && paragraph(details.join("\n"), "faint lines"),
      help && element("p", {}, element("b", {}, "Help: "), prose(help)),
    );
  };
  const more = all.length - MOST_SHOWN;
  return [all.slice(0, MOST_SHOWN).map(one), more > 0 && paragraph(`And ${more} more.`, "faint")];
}

/** The costliest request of any line. At first it shows the line that wastes the most. */
function pictures({ check, pictures, worst }: Report, run: Run): Child {
  if (check.lines.length === 0) return null;
  const option = (cost: LineCost) =>
    element("option", {}, `${cost.line ? `line ${cost.line}` : "a header"}, ${describe(cost)}`);
  const choice = element("select", { ariaLabel: "The access to draw" }, check.lines.map(option));
  const shown = box("");
  const show = () => {
    const access = pictures[choice.selectedIndex];
    fill(shown, access ? [quote(run, access.line), drawAccess(access)] : null);
  };
  choice.selectedIndex = worst ?? 0;
  choice.onchange = show;
  show();
  return box(
    "pictures",
    element("h4", {}, "One warp's request"),
    worst === null && paragraph("No access costs more than its ideal."),
    choice,
    shown,
  );
}
