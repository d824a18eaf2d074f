// The page's side of the engine. Nothing is loaded until the first request.
//
// The engine runs in a worker, since ending a worker is the only way to stop code that does not
// return. The next request starts a new one.

import type { Addresses, FromWorker, ToWorker } from "./messages.ts";
import { Failure, type Gives, type Name, type Progress, type Takes } from "./requests.ts";

export type * from "./answers.ts";
export * from "./requests.ts";

export interface Settings extends Addresses {
  /** The address of `worker.ts`, once it is bundled as a module. */
  worker: string;
  /** Replaces some of the usual limits. */
  seconds?: Partial<Record<Progress["stage"], number>>;
}

/** How long a stage may go on with no news. The simulator's own budgets usually end it first. */
const SECONDS = { downloading: 60, compiling: 60, checking: 120, estimating: 60, tracing: 60 };

const ADVICE = {
  downloading: "check your connection, and run again",
  compiling: "look for a macro, a template or an unrolled loop that grows without end",
  checking: "look for a loop that never ends, or choose a smaller --size",
  estimating: "look for a very long loop",
  tracing: "choose a smaller --size",
};

export class Engine {
  readonly #settings: Settings;
  #worker: Worker | null = null;
  /** Ends the request that is running, if one is. */
  #abandon: ((failure: Failure) => void) | null = null;
  /** Requests run one at a time. This is settled when the last of them is. */
  #queue: Promise<unknown> = Promise.resolve();
  #stops = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Runs a request after those before it. It rejects with a `Failure`, and with nothing else. */
  ask<N extends Name>(
    name: N,
    takes: Takes<N>,
    onProgress: (progress: Progress) => void = () => {},
  ): Promise<Gives<N>> {
    const stops = this.#stops;
    const answer = this.#queue.then(() => {
      if (stops !== this.#stops) throw stopped();
      return this.#run(name, takes, onProgress);
    });
    this.#queue = answer.catch(() => {});
    return answer as Promise<Gives<N>>;
  }

  /** Ends the request that is running, and those that wait. */
  stop(): void {
    this.#stops += 1;
    this.#abandon?.(stopped());
  }

  #startWorker(): Worker {
    try {
      this.#worker ??= new Worker(this.#settings.worker, { type: "module" });
      return this.#worker;
    } catch (cause) {
      const message = "this browser lets the engine run only in a page that comes from a server";
      throw new Failure("download", message, { cause });
    }
  }

  #run(name: Name, takes: Takes<Name>, onProgress: (progress: Progress) => void) {
    return new Promise<unknown>((resolve, reject) => {
      const { engine, compiler, seconds } = this.#settings;
      const worker = this.#startWorker();
      let timer: ReturnType<typeof setTimeout> | undefined;

      const finish = () => {
        clearTimeout(timer);
        this.#abandon = worker.onmessage = worker.onerror = null;
      };
      const abandon = (failure: Failure) => {
        finish();
        worker.terminate();
        this.#worker = null;
        reject(failure);
      };
      const watch = (stage: Progress["stage"]) => {
        const limit = seconds?.[stage] ?? SECONDS[stage];
        clearTimeout(timer);
        timer = setTimeout(() => abandon(tooSlow(stage, limit)), 1000 * limit);
      };

      this.#abandon = abandon;
      worker.onerror = () => {
        abandon(new Failure("download", `the engine could not be loaded; ${ADVICE.downloading}`));
      };
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if ("progress" in data) {
          watch(data.progress.stage);
          onProgress(data.progress);
        } else if ("failure" in data) {
          finish();
          reject(new Failure(data.failure.reason, data.failure.message));
        } else {
          finish();
          resolve(data.gives);
        }
      };
      watch("downloading");
      worker.postMessage({ addresses: { engine, compiler }, name, takes } satisfies ToWorker);
    });
  }
}

function stopped(): Failure {
  return new Failure("stopped", "it was stopped before its end");
}

function tooSlow(stage: Progress["stage"], seconds: number): Failure {
  const advice = ADVICE[stage];
  return stage === "downloading"
    ? new Failure("download", `the download stood still for ${seconds} s; ${advice}`)
    : new Failure("time-limit", `it was still ${stage} after ${seconds} s; ${advice}`);
}
