// The worker that runs the engine. It loads the compiler only when a request needs it.

import { loadClang } from "../compiler/download.ts";
import { Instance, NeedsCompiler } from "./instance.ts";
import type { FromWorker, ToWorker } from "./messages.ts";
import { Failure } from "./requests.ts";

const post = (message: FromWorker) => postMessage(message);
let instance: Instance | undefined;

addEventListener("message", async ({ data }: MessageEvent<ToWorker>) => {
  try {
    post({ gives: await answer(data) });
  } catch (error) {
    const { reason, message } =
      error instanceof Failure ? error : new Failure("crash", `the engine crashed: ${error}`);
    post({ failure: { reason, message } });
  }
});

async function answer({ addresses, name, takes }: ToWorker): Promise<unknown> {
  instance ??= new Instance(await loadEngine(addresses.engine));
  instance.onStage = (stage) => post({ progress: { stage } });
  try {
    return instance.ask(name, takes);
  } catch (error) {
    if (!(error instanceof NeedsCompiler)) throw error;
  }
  post({ progress: { stage: "downloading", what: "compiler", loaded: 0, total: null } });
  instance.clang = await loadClang(new URL(addresses.compiler), ({ loaded, total }) => {
    post({ progress: { stage: "downloading", what: "compiler", loaded, total } });
  }).catch((cause: Error) => {
    throw new Failure("download", cause.message, { cause });
  });
  return instance.ask(name, takes);
}

async function loadEngine(address: string): Promise<WebAssembly.Module> {
  let loaded = 0;
  // A server may compress the file, so its headers do not say how many bytes will come.
  const counter = new TransformStream<Uint8Array<ArrayBuffer>, BufferSource>({
    transform(chunk, onward) {
      loaded += chunk.length;
      post({ progress: { stage: "downloading", what: "engine", loaded, total: null } });
      onward.enqueue(chunk);
    },
  });
  try {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`${address} gave ${response.status}`);
    const packed = response.body?.pipeThrough(counter);
    const unpacked = packed?.pipeThrough(new DecompressionStream("gzip"));
    const bytes = await new Response(unpacked).arrayBuffer();
    return await WebAssembly.compile(bytes);
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : cause;
    const advice = "check your connection, and run again";
    throw new Failure("download", `the engine could not be loaded (${why}); ${advice}`, { cause });
  }
}
