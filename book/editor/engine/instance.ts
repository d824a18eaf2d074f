// One instance of engine.wasm, in a worker or in Node. `crates/engine/src/browser.rs` is the other
// side.

import type { Clang, ClangRequest } from "../compiler/clang.ts";
import { Failure, type Gives, type Name, type Stage, type Takes } from "./requests.ts";

interface Exports {
  memory: WebAssembly.Memory;
  engine_inbox(length: number): number;
  engine_answer(): void;
}

/** Each message has one of these. */
interface Message {
  stage?: Stage;
  clang?: ClangRequest;
  gives?: unknown;
  refusal?: string;
  panic?: string;
}

/** The request must compile something. Give the instance a compiler, and ask again. */
export class NeedsCompiler extends Error {}

export class Instance {
  clang: Clang | null = null;
  onStage: (stage: Stage) => void = () => {};
  readonly #module: WebAssembly.Module;
  #exports: Exports | null = null;
  /** All that the running request has sent. */
  #heard: Message = {};

  constructor(module: WebAssembly.Module) {
    this.#module = module;
  }

  /** It throws a `Failure` or `NeedsCompiler`. After either, it takes the next request as usual. */
  ask<N extends Name>(name: N, takes: Takes<N>): Gives<N> {
    this.#heard = {};
    try {
      this.#exports ??= this.#start();
      // Rust refuses half of a surrogate pair, which an editor may hold.
      const request = JSON.stringify({ name, takes }, (_, value) =>
        typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value,
      );
      write(this.#exports, request);
      this.#exports.engine_answer();
    } catch (error) {
      // It stopped halfway, so its memory cannot be trusted.
      this.#exports = null;
      throw explain(error, this.#heard.panic);
    }
    const { gives, refusal, clang } = this.#heard;
    if (clang && !this.clang) throw new NeedsCompiler();
    if (refusal !== undefined) throw new Failure("refused", refusal);
    return gives as Gives<N>;
  }

  #start(): Exports {
    const send = (at: number, length: number) => {
      const message: Message = JSON.parse(read(exports, at, length));
      Object.assign(this.#heard, message);
      if (message.stage && (message.stage !== "compiling" || this.clang)) {
        this.onStage(message.stage);
      }
      if (message.clang && this.clang) {
        write(exports, JSON.stringify(this.clang.run(message.clang)));
      }
    };
    const instance = new WebAssembly.Instance(this.#module, { host: { send } });
    const exports = instance.exports as unknown as Exports;
    return exports;
  }
}

// WebAssembly hands an address over as a signed number, which `>>> 0` undoes.

function read({ memory }: Exports, at: number, length: number): string {
  return new TextDecoder().decode(new Uint8Array(memory.buffer, at >>> 0, length));
}

function write(exports: Exports, text: string): void {
  const bytes = new TextEncoder().encode(text);
  const at = exports.engine_inbox(bytes.length);
  new Uint8Array(exports.memory.buffer).set(bytes, at >>> 0);
}

/** Rust stops with no message only when it has run out of memory or of stack. */
function explain(error: unknown, panic: string | undefined): Failure {
  const otherwise = "or use `episodes check` on your own computer";
  // A size that 32 bits cannot hold is a lack of memory too.
  if (panic === undefined || /(capacity|with) overflow/.test(panic)) {
    const advice = `choose a smaller --size or smaller arrays, ${otherwise}`;
    return new Failure("memory", `the page ran out of memory; ${advice}`, {
      cause: panic ?? error,
    });
  }
  return new Failure("crash", `the engine crashed; please report this, ${otherwise}\n${panic}`);
}
