// Saves each change to a draft at once, and tells the reader whenever it cannot.

import { box, button, type Child, download, element, fill } from "./dom.ts";
import { type Draft, isSameText } from "./sample.ts";
import { type Obstacle, Slot } from "./saved.ts";

/** Whoever shows the draft. */
interface Holder {
  draft(): Draft;
  /** The reader can undo this. */
  load(draft: Draft): void;
}

export class Keeper {
  readonly notice = element("div", { role: "alert" });
  readonly #slot: Slot;
  readonly #first: Draft;
  readonly #holder: Holder;
  #isLoading = false;
  #obstacle: Obstacle | null = null;

  /** `first` is the draft that the book gives, which needs no saving. */
  constructor(id: string, first: Draft, holder: Holder) {
    this.#slot = new Slot(id);
    this.#first = first;
    this.#holder = holder;

    addEventListener("storage", ({ key }) => {
      if (key === this.#slot.key || key === null) this.#followOtherTab();
    });
    // A page that Back brings out of the browser's cache has missed those events.
    addEventListener("pageshow", ({ persisted }) => persisted && this.#followOtherTab());
    addEventListener("beforeunload", (event) => {
      if (this.#obstacle && this.#work()) event.preventDefault();
    });
  }

  /** The draft to start with. */
  restore(): Draft {
    const saved = this.#slot.read();
    if (saved === "unreadable") this.#report(saved);
    return saved === "unreadable" || saved === null ? this.#first : saved;
  }

  save(): void {
    if (!this.#isLoading) this.#report(this.#slot.write(this.#work()));
  }

  get isSaved(): boolean {
    return this.#obstacle === null;
  }

  /** The draft, if the reader has changed it. */
  #work(): Draft | null {
    const draft = this.#holder.draft();
    return isSame(draft, this.#first) ? null : draft;
  }

  #followOtherTab(): void {
    // Work that is saved nowhere must stay, so the reader chooses.
    if (this.#obstacle && this.#work()) this.save();
    else this.#takeSaved();
  }

  #takeSaved(): void {
    const saved = this.#slot.read();
    this.#report(saved === "unreadable" ? saved : null);
    const draft = saved ?? this.#first;
    if (draft === "unreadable" || isSame(draft, this.#holder.draft())) return;
    this.#isLoading = true;
    this.#holder.load(draft);
    this.#isLoading = false;
    fill(this.notice, box("notice", "Another tab has changed this. Undo brings your text back."));
  }

  #report(obstacle: Obstacle | null): void {
    // A screen reader would read the same alert again at every key.
    if (obstacle && obstacle === this.#obstacle) return;
    this.#obstacle = obstacle;
    fill(this.notice, obstacle && box("notice bad", this.#explain(obstacle)));
  }

  #explain(obstacle: Obstacle): Child {
    const title = element("b", {}, "Not saved. ");
    const overwrite = () => this.#report(this.#slot.overwrite(this.#work()));
    switch (obstacle) {
      case "no-room":
        return [
          title,
          "This browser's storage is full or turned off. Download your work before you leave.",
        ];
      case "other-tab":
        return [
          title,
          "Another tab has saved other work on this kernel. ",
          button("Keep this one", overwrite),
          button("Take the other", () => this.#takeSaved()),
        ];
      case "unreadable":
        return [
          title,
          "The work that was saved here is damaged, or from a later version of the book. ",
          button("Download it", () => download("saved-work.json", this.#slot.text() ?? "")),
          button("Save over it", overwrite),
        ];
    }
  }
}

function isSame(one: Draft, other: Draft): boolean {
  const settings = ["options", "launch", "hints"] as const;
  return isSameText(one.files, other.files) && settings.every((key) => one[key] === other[key]);
}
