// The files of a draft. The kernel's own is in view, and the others are folded below it.

import type { Files } from "../engine/client.ts";
import { Code } from "./code.ts";
import { box, fill, fold } from "./dom.ts";

export class FileEditors {
  readonly element: HTMLElement;
  readonly main: Code;
  readonly #mainName: string;
  readonly #onChange: () => void;
  readonly #folds = box("other-files");
  #others = new Map<string, { code: Code; fold: HTMLElement }>();

  constructor(main: string, files: Files, onChange: () => void) {
    this.main = new Code(main, files[main] ?? "", onChange);
    this.element = box("files", this.main.element, this.#folds);
    this.#mainName = main;
    this.#onChange = onChange;
    this.files = files;
  }

  get files(): Files {
    const others = [...this.#others].map(([name, { code }]) => [name, code.text]);
    return Object.fromEntries([[this.#mainName, this.main.text], ...others]);
  }

  set files(files: Files) {
    const others = Object.entries(files).filter(([name]) => name !== this.#mainName);
    this.#others = new Map(others.map(([name, text]) => [name, this.#editorOf(name, text)]));
    const folds = [...this.#others.values()].map((other) => other.fold);
    fill(this.#folds, folds);
    for (const [name, text] of Object.entries(files)) {
      (this.#others.get(name)?.code ?? this.main).text = text;
    }
  }

  #editorOf(name: string, text: string) {
    const known = this.#others.get(name);
    if (known) return known;
    const code = new Code(name, text, this.#onChange);
    return { code, fold: fold(name, code.element) };
  }
}
