// The editor as a reader sees it: the code, its options, the Run button and the report.

import type { Estimate, Kernel, Report, Work } from "../engine/client.ts";
import { box, button, type Child, download, element, fill } from "./dom.ts";
import { downloadFolder, goalsView, Hints, score } from "./exercise.ts";
import { FileEditors } from "./files.ts";
import { Keeper } from "./keeper.ts";
import { toFragment } from "./link.ts";
import { notesOf, ReportView } from "./report.ts";
import type { Run } from "./run.ts";
import { beside, costOfCompiling, Runner } from "./runner.ts";
import { type Draft, type Exercise, firstDraft, isSameText, type Sample } from "./sample.ts";
import { Slot } from "./saved.ts";

/** Every panel of this page, by its sample's ID. */
export const panels = new Map<string, Panel>();

export class Panel {
  readonly element = element("section", { className: "editor", ariaLabel: "Editor" });
  readonly #sample: Sample;
  readonly #keeper: Keeper;
  readonly #editors: FileEditors;
  readonly #hints: Hints;
  readonly #runner = new Runner();
  readonly #options = element("input", { spellcheck: false, autocapitalize: "off" });
  readonly #launch = element("select", { ariaLabel: "Launch" });
  readonly #runButton = button("▶ Run", () => this.run(), "primary");
  readonly #state = element("span", { className: "faint" });
  readonly #advice = element("p", { className: "faint" });
  readonly #link = box("link");
  readonly #goals = box("");
  readonly #result = box("result");
  /** What the report is of. */
  #lastRun: Draft | null = null;
  /** The estimate of the book's own kernel, for each launch that has needed it. */
  readonly #unedited = new Map<string, Estimate | null>();

  /** `onClose` adds a button that calls it. */
  constructor(sample: Sample, onClose?: () => void) {
    const { id, main, launches, exercise } = sample;
    const changed = () => this.#changed();
    this.#sample = sample;
    this.#keeper = new Keeper(id, firstDraft(sample), this);
    const draft = this.#keeper.restore();
    this.#editors = new FileEditors(main, draft.files, changed);
    this.#hints = new Hints(exercise?.hints ?? [], changed);

    const choices = launches.map(({ name }) => element("option", { value: name }, name));
    fill(this.#launch, choices);
    this.#launch.hidden = launches.length < 2;
    this.#launch.onchange = () => {
      this.#options.value = this.#chosenLaunch()?.options ?? "";
      changed();
    };
    this.#options.oninput = changed;
    this.#runButton.title = "Ctrl+Enter";
    this.element.onkeydown = (event) => this.#pressed(event);
    fill(this.element, this.#layout(onClose));
    if (exercise) fill(this.#goals, goalsView(exercise, null));
    this.#loadSettings(draft);
    this.#refresh();
    panels.set(id, this);
  }

  #layout(onClose?: () => void): Child {
    const { main, exercise } = this.#sample;
    const tools = [
      button("Reset", () => this.#reset()),
      exercise
        ? button("Download all exercises", () => this.#downloadFolder(exercise))
        : [button("Link", () => this.#share()), button("Download", () => this.#download())],
      onClose ? button("Close", onClose) : null,
    ];
    const options = element("label", { className: "options" }, "Options", this.#options);
    return [
      box("top row", element("code", {}, main), this.#state, box("tools", tools)),
      this.#link,
      this.#editors.element,
      box(
        "below",
        this.#keeper.notice,
        !exercise && box("row", this.#launch, options),
        box("row", this.#runButton, this.#runner.element),
        this.#advice,
        this.#goals,
        this.#hints.element,
        this.#result,
      ),
    ];
  }

  draft(): Draft {
    const { files } = this.#editors;
    const [options, launch] = [this.#options.value, this.#launch.value];
    return { files, options, launch, hints: this.#hints.shown };
  }

  load(draft: Draft): void {
    this.#loadSettings(draft);
    this.#editors.files = draft.files;
    this.#changed();
  }

  #loadSettings({ options, launch, hints }: Draft): void {
    this.#options.value = options;
    this.#launch.value = launch;
    // A later book may have renamed the launch.
    if (this.#launch.selectedIndex < 0) this.#launch.selectedIndex = 0;
    this.#hints.shown = hints;
  }

  /** Whether its code is as the book gave it, and so needs no compiler. */
  get isAsGiven(): boolean {
    return isSameText(this.#editors.files, firstDraft(this.#sample).files);
  }

  get hasRun(): boolean {
    return this.#lastRun !== null;
  }

  /** Brings a line of a long file into view, or else the lines that an edit to try has changed. */
  reveal(line: number): void {
    const { main, files, edit } = this.#sample;
    const code = this.#editors.main;
    const given = new Set(files[main]?.split("\n"));
    const lines = edit ? code.text.split("\n") : [];
    const changed = lines.flatMap((text, index) => (given.has(text) ? [] : [index + 1]));
    code.pointAt(changed);
    code.scrollTo(changed[0] ?? line);
  }

  /** Takes the keyboard's focus. On a phone, the code would bring up the keyboard unasked. */
  focus(): void {
    this.#runButton.focus({ preventScroll: true });
  }

  async run(): Promise<void> {
    if (this.#runner.isBusy) return;
    const { exercise } = this.#sample;
    await (exercise ? this.#judge(exercise, this.draft()) : this.#check(this.draft()));
    this.#refresh();
  }

  async #judge(exercise: Exercise, draft: Draft): Promise<void> {
    const { prepared } = this.#sample;
    const attempt = { set: exercise.set, exercise: exercise.name, files: draft.files, prepared };
    const judged = await this.#runner.ask("judge", { attempt });
    if (!judged) return;
    fill(this.#goals, goalsView(exercise, judged));
    this.#show(judged.report, attempt, draft);
    this.#runner.say(judged.passed ? `All goals are met: ${score(judged)}.` : `${score(judged)}.`);
  }

  async #check(draft: Draft): Promise<void> {
    const { main, files, prepared } = this.#sample;
    const { name = "", options, estimate } = this.#chosenLaunch() ?? {};
    const kernel: Kernel = { main, files: draft.files, options: draft.options, estimate, prepared };
    const report = await this.#runner.ask("check", { kernel });
    if (!report) return;
    const view = this.#show(report, kernel, draft);

    const isUnedited = isSameText(draft.files, files) && draft.options === options;
    if (isUnedited) {
      this.#unedited.set(name, report.check.estimate);
    } else if (report.check.estimate && this.#sample.id.match(/^(kernel|edit)\//)) {
      if (!this.#unedited.has(name)) {
        const other = await this.#runner.ask("check", { kernel: { ...kernel, files, options } });
        if (!other) return;
        this.#unedited.set(name, other.check.estimate);
      }
      view?.compareWith(this.#unedited.get(name) ?? null);
    }
    this.#runner.say(`Done. The verdict is \`${report.check.verdict}\`.`, "spoken");
  }

  #show(report: Report | null, work: Work, draft: Draft): ReportView | null {
    const code = this.#editors.main;
    const text = draft.files[this.#sample.main] ?? "";
    // After an edit, the report's line numbers are no longer the editor's.
    const isCurrent = () => code.text === text;
    const run: Run = {
      work,
      lines: text.split("\n"),
      goTo: (line) => code.goTo(line),
      pointAt: (lines) => code.pointAt(isCurrent() ? lines.filter((line) => line !== null) : []),
    };
    const view = report && new ReportView(report, run);
    this.#lastRun = draft;
    fill(this.#result, view?.element ?? null);
    code.annotate(report && isCurrent() ? notesOf(report) : []);
    this.#refresh();
    return view;
  }

  #chosenLaunch() {
    return this.#sample.launches[this.#launch.selectedIndex];
  }

  #changed(): void {
    this.#keeper.save();
    fill(this.#link);
    this.#refresh();
  }

  async #refresh(): Promise<void> {
    const [now, last] = [this.draft(), this.#lastRun];
    const isStale = last && !(isSameText(now.files, last.files) && now.options === last.options);
    this.element.classList.toggle("stale", Boolean(isStale));
    const saved = this.#keeper.isSaved ? "saved in this browser" : "not saved";
    this.#state.textContent = this.isAsGiven ? "" : `edited, ${saved}`;

    const cost = await costOfCompiling();
    this.#advice.textContent = [
      isStale ? "The report is from before your last change." : "",
      this.isAsGiven && this.#sample.prepared ? "" : (cost ?? ""),
    ]
      .join(" ")
      .trim();
  }

  #pressed(event: KeyboardEvent): void {
    // mdBook would take the arrows to turn the page, and `s` to search.
    event.stopPropagation();
    const isRun = event.ctrlKey || event.metaKey || event.target === this.#options;
    if (event.key === "Enter" && isRun) {
      event.preventDefault();
      this.run();
    }
  }

  #reset(): void {
    const question = "Go back to the book's own code? Your edits to it will be lost.";
    if (!this.isAsGiven && !confirm(question)) return;
    this.load({ ...firstDraft(this.#sample), hints: this.#hints.shown });
  }

  #download(): void {
    const given = this.#sample.files;
    for (const [name, text] of Object.entries(this.#editors.files)) {
      if (name === this.#sample.main || text !== given[name]) download(name, text);
    }
  }

  #downloadFolder(exercise: Exercise): void {
    // An open panel may hold work that could not be saved.
    const workOn = (id: string) => panels.get(id)?.draft() ?? new Slot(id).read();
    downloadFolder(exercise, (name) => workOn(`exercise/${name}`), this.#runner);
  }

  async #share(): Promise<void> {
    const { files, options } = this.draft();
    const [main, estimate] = [this.#sample.main, this.#chosenLaunch()?.estimate ?? ""];
    const field = element("input", { readOnly: true, ariaLabel: "The link" });
    const words = element("span", { role: "status" });
    fill(this.#link, box("notice row", words, field));
    try {
      field.value = beside("../playground.html") + toFragment({ main, files, options, estimate });
    } catch (error) {
      fill(this.#link, box("notice bad", (error as Error).message));
      return;
    }
    field.select();
    try {
      await navigator.clipboard.writeText(field.value);
      words.textContent = "Copied. The link holds this code:";
    } catch {
      words.textContent = "Copy this link, which holds the code:";
    }
  }
}
