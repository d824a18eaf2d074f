// The estimated time, beside that of the kernel as the book has it.

import type { Estimate, Report } from "../engine/client.ts";
import { box, type Child, element, fold, paragraph } from "./dom.ts";
import { quote, type Run } from "./run.ts";

/** "How fast could it be?" says to trust only a change of a fifth or more. */
const CLEAR_CHANGE = 1.2;

export function estimateView(report: Report, run: Run, unedited: Estimate | null): Child {
  const { estimate } = report.check;
  // The sentence then says why there is none.
  if (!estimate) return report.estimate && paragraph(report.estimate, "faint");
  const { advice, caveats } = estimate;
  const limits = report.limits.map(({ name, microseconds }): Bar => [name, microseconds]);
  const why = [bars(limits), quote(run, advice.line), paragraph(advice.text)];
  return [
    element("h4", {}, "The estimate"),
    report.estimate && paragraph(report.estimate),
    unedited && compare(estimate, unedited),
    caveats.length > 0 &&
      paragraph(`It is only a guess: ${caveats.map(({ cause }) => cause).join("; ")}.`, "costly"),
    fold("The time that each limit would need alone", why),
  ];
}

function compare(own: Estimate, unedited: Estimate): Child {
  const { card, rows, cols, microseconds } = unedited;
  if (card !== own.card || rows !== own.rows || cols !== own.cols) {
    const other = `${time(microseconds)}, but at ${rows} x ${cols} on the ${card}`;
    return paragraph(`The unedited kernel's estimate is ${other}.`);
  }
  const ratio = own.microseconds / microseconds;
  const times = Math.max(ratio, 1 / ratio);
  const verdict =
    times < CLEAR_CHANGE
      ? "The two estimates are too close to tell apart."
      : `By the estimate, this edit is ${times.toFixed(1)} times as ${ratio < 1 ? "fast" : "slow"}.`;
  const both = bars([
    ["unedited", microseconds, "before"],
    ["with this edit", own.microseconds],
  ]);
  return box("comparison", both, element("p", {}, element("b", {}, verdict)));
}

type Bar = [name: string, microseconds: number, className?: string];

function bars(all: Bar[]): HTMLElement {
  const longest = Math.max(...all.map(([, microseconds]) => microseconds));
  const row = ([name, microseconds, className = ""]: Bar) => {
    const bar = box(`bar ${className}`);
    bar.style.width = `${(100 * microseconds) / longest}%`;
    const figure = microseconds > 0 ? time(microseconds) : "–";
    return [element("span", {}, name), element("span", { className: "time" }, figure), bar];
  };
  return box("bars", all.map(row));
}

function time(microseconds: number): string {
  const digits =
    microseconds < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return `${microseconds.toLocaleString("en", digits)} µs`;
}
