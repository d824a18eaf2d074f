// Asks the engine, and shows the reader what it is busy with.

import { DOWNLOAD_BYTES, isClangKept } from "../compiler/download.ts";
import { Engine, type Gives, type Name, type Progress, type Takes } from "../engine/client.ts";
import { box, button, capital, element, fill, prose, sentence } from "./dom.ts";

/** A file that lies beside this script. */
export function beside(path: string): string {
  return new URL(path, import.meta.url).href;
}

const COMPILER = beside("compiler/");
const engine = new Engine({
  engine: beside("engine.bin"),
  worker: beside("worker.js"),
  compiler: COMPILER,
});

/** What the next compilation would download, as a sentence. */
export async function costOfCompiling(): Promise<string | null> {
  if (await isClangKept(new URL(COMPILER))) return null;
  return `Running an edit downloads the compiler, once: ${megabytes(DOWNLOAD_BYTES)} MB.`;
}

/** One line of progress, with a button that stops the engine. */
export class Runner {
  readonly #words = element("span", { role: "status" });
  readonly #amount = element("span", { ariaHidden: "true" });
  readonly #bar = element("progress", { hidden: true, ariaLabel: "Progress" });
  readonly #stop = Object.assign(
    button("Stop", () => engine.stop()),
    { hidden: true },
  );
  readonly element = box("runner", this.#stop, this.#bar, this.#words, this.#amount);
  #waiting = 0;

  get isBusy(): boolean {
    return this.#waiting > 0;
  }

  /** `null` if there is no answer. The reader is then told why. */
  async ask<N extends Name>(name: N, takes: Takes<N>): Promise<Gives<N> | null> {
    this.#setWaiting(this.#waiting + 1);
    this.say("Starting…");
    try {
      const answer = await engine.ask(name, takes, (progress) => this.#show(progress));
      this.say("");
      return answer;
    } catch (failure) {
      this.say(sentence((failure as Error).message), "bad");
      return null;
    } finally {
      this.#setWaiting(this.#waiting - 1);
    }
  }

  say(message: string, tone = ""): void {
    this.#amount.textContent = "";
    this.#words.className = tone;
    if (this.#words.textContent !== message) fill(this.#words, prose(message));
  }

  #setWaiting(waiting: number): void {
    this.#waiting = waiting;
    this.#bar.removeAttribute("value");
    this.#stop.hidden = this.#bar.hidden = !this.isBusy;
  }

  #show(progress: Progress): void {
    this.#bar.removeAttribute("value");
    if (progress.stage !== "downloading") {
      this.say(`${capital(progress.stage)}…`);
      return;
    }
    const { what, loaded, total } = progress;
    this.say(`Downloading the ${what}…`);
    if (total) this.#bar.value = loaded / total;
    this.#amount.textContent = `${megabytes(loaded)}${total ? ` of ${megabytes(total)}` : ""} MB`;
  }
}

function megabytes(bytes: number): string {
  return (bytes / 1e6).toFixed(1);
}
