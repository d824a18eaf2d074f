// One file's text, in CodeMirror.

import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import * as language from "@codemirror/language";
import { cpp } from "@codemirror/legacy-modes/mode/clike";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { marks, type Note, setNotes, setPointer } from "./marks.ts";

/** The same colours as a listing has. */
const COLOURS = language.HighlightStyle.define([
  { tag: [tags.comment, tags.meta], color: "var(--faint)" },
  { tag: [tags.keyword, tags.typeName, tags.atom], color: "var(--purple)" },
  { tag: tags.number, color: "var(--orange)" },
  { tag: tags.string, color: "var(--green)" },
]);

const CONTEXT_LINES = 3;

export class Code {
  readonly #view: EditorView;

  constructor(name: string, text: string, onChange: () => void) {
    this.#view = new EditorView({
      doc: text,
      extensions: [
        lineNumbers(),
        history(),
        // Tab is not among these keys, so it leaves the editor as it leaves any field.
        keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap]),
        language.StreamLanguage.define(cpp),
        language.syntaxHighlighting(COLOURS),
        language.indentOnInput(),
        language.bracketMatching(),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": `The code of ${name}` }),
        EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
        marks,
      ],
    });
  }

  get element(): HTMLElement {
    return this.#view.dom;
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** It is one step for Undo. */
  set text(insert: string) {
    const { state } = this.#view;
    if (state.toText(insert).eq(state.doc)) return;
    const changes = { from: 0, to: state.doc.length, insert };
    const annotations = isolateHistory.of("full");
    this.#view.dispatch({ changes, annotations, effects: setNotes.of([]) });
  }

  /** Puts each note under its line, in place of the earlier ones. */
  annotate(notes: Note[]): void {
    this.#view.dispatch({ effects: [setNotes.of(notes), setPointer.of([])] });
  }

  /** Tints these lines, and no others. */
  pointAt(lines: number[]): void {
    this.#view.dispatch({ effects: setPointer.of(lines) });
  }

  /** Scrolls the code, but not the page. */
  scrollTo(line: number): void {
    this.#view.requestMeasure({
      read: (view) => view.lineBlockAt(this.#line(line - CONTEXT_LINES).from).top,
      write: (top, view) => view.scrollDOM.scrollTo({ top }),
    });
  }

  /** The nearest line that there is. */
  #line(number: number) {
    const { doc } = this.#view.state;
    return doc.line(Math.min(Math.max(number, 1), doc.lines));
  }

  /** Puts the cursor on a line. */
  goTo(line: number): void {
    const { from, text } = this.#line(line);
    const anchor = from + text.length - text.trimStart().length;
    const effects = EditorView.scrollIntoView(anchor, { y: "nearest", yMargin: 80 });
    this.#view.dispatch({ selection: { anchor }, effects });
    this.#view.focus();
  }
}
