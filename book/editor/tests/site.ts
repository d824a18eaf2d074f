// Serves the built book as a plain static host would, below a folder, and notes what is asked for.

import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../../", import.meta.url));
export const BUILT = process.env.BOOK_SITE ?? join(ROOT, "book/book");

const FOLDER = "/some/book/";
const TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
};

export class Site {
  /** The path of each request, from the top of the book. */
  requests: string[] = [];
  /** A file whose path matches breaks off halfway. */
  breaks: RegExp | null = null;

  readonly #server = createServer((request, response) => {
    const path = new URL(request.url ?? "", "http://localhost").pathname.replace(FOLDER, "");
    const file = join(BUILT, path);
    this.requests.push(path);
    if (!existsSync(file) || !statSync(file).isFile()) return response.writeHead(404).end();
    const bytes = readFileSync(file);
    const type = TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, "content-length": bytes.length });
    if (!this.breaks?.test(path)) return response.end(bytes);
    response.write(bytes.subarray(0, bytes.length / 2), () => response.destroy());
  });

  static async start(): Promise<Site> {
    if (!existsSync(join(BUILT, "editor"))) {
      throw new Error("the book has no editor; run: cargo run -p book -- build --editor yes");
    }
    const site = new Site();
    await once(site.#server.listen(0, "127.0.0.1"), "listening");
    return site;
  }

  address(path: string): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${FOLDER}${path}`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }
}
