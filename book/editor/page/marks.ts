// What a run leaves in the code: notes under the lines, and a tint on the lines that are spoken of.

import { type EditorState, StateEffect, type StateEffectType, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import { box, element, prose } from "./dom.ts";

export interface Note {
  line: number;
  tone: "good" | "costly" | "warning" | "bad";
  text: string;
}

export const setNotes = StateEffect.define<Note[]>();
export const setPointer = StateEffect.define<number[]>();

/** The notes of one line, indented as it is. */
class Notes extends WidgetType {
  readonly #notes: Note[];
  readonly #indent: number;

  constructor(notes: Note[], indent: number) {
    super();
    this.#notes = notes;
    this.#indent = indent;
  }

  toDOM(): HTMLElement {
    const chip = ({ tone, text }: Note) => element("span", { className: tone }, prose(text));
    const row = box("notes", this.#notes.map(chip));
    row.style.setProperty("--indent", `${Math.min(this.#indent, 8)}ch`);
    return row;
  }
}

function drawNotes(notes: Note[], state: EditorState): DecorationSet {
  const drawn = linesOf(state, [...new Set(notes.map(({ line }) => line))]).flatMap((line) => {
    const own = notes.filter((note) => note.line === line.number);
    const widget = new Notes(own, line.text.length - line.text.trimStart().length);
    const under = Decoration.widget({ widget, block: true, side: 1 }).range(line.to);
    const isFaulty = own.some(({ tone }) => tone === "bad");
    return isFaulty ? [under, Decoration.line({ class: "faulty" }).range(line.from)] : [under];
  });
  return Decoration.set(drawn, true);
}

function drawPointer(numbers: number[], state: EditorState): DecorationSet {
  const tint = Decoration.line({ class: "pointed" });
  const tinted = linesOf(state, numbers).map(({ from }) => tint.range(from));
  return Decoration.set(tinted, true);
}

/** `#line` can make a compiler name a line that the file does not have. */
function linesOf({ doc }: EditorState, numbers: number[]) {
  return numbers.filter((line) => line >= 1 && line <= doc.lines).map((line) => doc.line(line));
}

/** Decorations that an effect replaces, and that stay with their lines while the reader types. */
function layer<Value>(
  replace: StateEffectType<Value>,
  draw: (value: Value, state: EditorState) => DecorationSet,
) {
  return StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update(drawn, transaction) {
      const effect = transaction.effects.findLast((effect) => effect.is(replace));
      return effect ? draw(effect.value, transaction.state) : drawn.map(transaction.changes);
    },
    provide: (field) => EditorView.decorations.from(field),
  });
}

export const marks = [layer(setNotes, drawNotes), layer(setPointer, drawPointer)];
