// Runs clang, which is a WASI program, on files in memory.

import {
  ConsoleStdout,
  File,
  type Inode,
  OpenFile,
  PreopenDirectory,
  WASI,
} from "@bjorn3/browser_wasi_shim";

/** One run of clang. The Rust crate `compiler` makes it. */
export interface ClangRequest {
  arguments: string[];
  /** The name and the text of each file. */
  files: [string, string][];
}

export interface ClangAnswer {
  /** What clang printed, if it succeeded. */
  ir: string | null;
  /** Its errors and warnings. Empty if it crashed or ran out of memory. */
  log: string;
}

type Program = Parameters<WASI["start"]>[0];

/** The file says at this byte how far its memory may grow, in pages of 64 KiB. */
const MEMORY_LIMIT_AT = 143107;
/** 5,120 pages, as WebAssembly writes numbers. That is the 320 MiB of a native compilation. */
const MEMORY_LIMIT = [0x80, 0xa8, 0x00];

export class Clang {
  private constructor(private readonly module: WebAssembly.Module) {}

  /** `wasm` must be the pinned file. It is changed, so that a compiler bomb cannot fill a phone. */
  static async compile(wasm: Uint8Array<ArrayBuffer>): Promise<Clang> {
    wasm.set(MEMORY_LIMIT, MEMORY_LIMIT_AT);
    return new Clang(await WebAssembly.compile(wasm));
  }

  /** Each run is a new instance of the one compiled module, so no run can affect the next. */
  run(request: ClangRequest): ClangAnswer {
    const encoder = new TextEncoder();
    const files = new Map<string, Inode>(
      request.files.map(([name, text]) => [name, new File(encoder.encode(text))]),
    );
    const [output, log] = [new Printed(), new Printed()];
    const streams = [new OpenFile(new File([])), output.stream, log.stream];
    const wasi = new WASI(
      ["clang", ...request.arguments],
      [],
      [...streams, new PreopenDirectory("/", files)],
      { debug: false },
    );
    const imports = { wasi_snapshot_preview1: wasi.wasiImport };
    const instance = new WebAssembly.Instance(this.module, imports);
    try {
      const status = wasi.start(instance as unknown as Program);
      return { ir: status === 0 ? output.text : null, log: log.text };
    } catch {
      // It trapped, or overflowed the stack. Browsers throw different things for that.
      return { ir: null, log: "" };
    }
  }
}

/** What a program writes to one stream. */
class Printed {
  text = "";
  private readonly decoder = new TextDecoder();
  readonly stream = new ConsoleStdout((bytes) => {
    this.text += this.decoder.decode(bytes, { stream: true });
  });
}
