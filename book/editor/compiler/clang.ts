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

type Files = Map<string, Inode>;
type Program = Parameters<WASI["start"]>[0];

/** The file says at this byte how far its memory may grow, in pages of 64 KiB. */
const MEMORY_LIMIT_AT = 143107;
/** 5,120 pages, as WebAssembly writes numbers. That is the 320 MiB of a native compilation. */
const MEMORY_LIMIT = [0x80, 0xa8, 0x00];

const PRELUDE = "prelude.cuh";
const PRECOMPILED = "prelude.pch";

export class Clang {
  /** The precompiled prelude for each command line. */
  private readonly headers = new Map<string, Inode | undefined>();

  private constructor(private readonly module: WebAssembly.Module) {}

  /** `wasm` must be the pinned file. It is changed, so that a compiler bomb cannot fill a phone. */
  static async compile(wasm: Uint8Array<ArrayBuffer>): Promise<Clang> {
    wasm.set(MEMORY_LIMIT, MEMORY_LIMIT_AT);
    return new Clang(await WebAssembly.compile(wasm));
  }

  run(request: ClangRequest): ClangAnswer {
    const encoder = new TextEncoder();
    const files: Files = new Map(
      request.files.map(([name, text]) => [name, new File(encoder.encode(text))]),
    );
    const header = this.precompiled(request, files);
    if (!header) {
      return this.start(request.arguments, files);
    }
    files.set(PRECOMPILED, header);
    const replaced = {
      "-include": ["-fno-validate-pch", "-include-pch"],
      [PRELUDE]: [PRECOMPILED],
    };
    return this.start(replace(request.arguments, replaced), files);
  }

  /**
   * Reading the prelude takes longer than compiling a small kernel. So it is read once for each
   * command line, and kept in clang's own format. If that fails, the plain run will say why.
   */
  private precompiled(request: ClangRequest, files: Files): Inode | undefined {
    const prelude = request.files.find(([name]) => name === PRELUDE);
    const key = JSON.stringify([request.arguments, prelude]);
    if (prelude && !this.headers.has(key)) {
      const replaced = {
        "-emit-llvm": ["-emit-pch"],
        "-include": [],
        "-": [PRECOMPILED],
        "kernel.cu": [],
      };
      const { ir } = this.start(replace(request.arguments, replaced), files);
      this.headers.set(key, ir === null ? undefined : files.get(PRECOMPILED));
    }
    return this.headers.get(key);
  }

  /** Each run is a new instance of the one compiled module, so no run can affect the next. */
  private start(words: string[], files: Files): ClangAnswer {
    const [output, log] = [new Printed(), new Printed()];
    const streams = [new OpenFile(new File([])), output.stream, log.stream];
    const folder = new PreopenDirectory("/", files);
    const wasi = new WASI(["clang", ...words], [], [...streams, folder], { debug: false });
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

function replace(words: string[], replaced: Record<string, string[]>): string[] {
  return words.flatMap((word) => replaced[word] ?? [word]);
}

/** What a program writes to one stream. */
class Printed {
  text = "";
  private readonly decoder = new TextDecoder();
  readonly stream = new ConsoleStdout((bytes) => {
    this.text += this.decoder.decode(bytes, { stream: true });
  });
}
