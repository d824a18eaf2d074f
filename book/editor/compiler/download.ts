// Brings clang into a browser: from Cache Storage, or else from the book's own site.

import { Clang } from "./clang.ts";
import { DOWNLOAD_BYTES, isPinned, PACKED_NAME } from "./pinned.mjs";

export { DOWNLOAD_BYTES };

/** How far the download is, in bytes. */
export interface Progress {
  loaded: number;
  total: number;
}

const CACHE_NAME = "transpose-episodes-clang";

/** Whether loading it will need no download. */
export async function isClangKept(folder: URL): Promise<boolean> {
  const cache = await openCache();
  return (await cache?.match(new URL(PACKED_NAME, folder))) !== undefined;
}

/** `folder` is where `pack.mjs` wrote. The message of an error is meant for the reader. */
export async function loadClang(
  folder: URL,
  onProgress: (progress: Progress) => void,
): Promise<Clang> {
  if (!isSecureContext) {
    throw new Error("the compiler can only be loaded over https, or from localhost");
  }
  const address = new URL(PACKED_NAME, folder);
  const cache = await openCache();
  const kept = await cache?.match(address);
  // A copy that was damaged on the disk is downloaded again.
  const wasm = kept && (await unpack(await kept.blob()).catch(() => undefined));
  if (wasm) {
    return Clang.compile(wasm);
  }
  const packed = await download(address, onProgress);
  const fresh = await unpack(packed);
  // With no room to keep it, it still works for this visit.
  await (cache && keep(cache, address, packed).catch(() => undefined));
  return Clang.compile(fresh);
}

/** Some private windows have no storage. */
async function openCache(): Promise<Cache | undefined> {
  try {
    return await caches.open(CACHE_NAME);
  } catch {
    return undefined;
  }
}

/** Only one release is kept. */
async function keep(cache: Cache, address: URL, packed: Blob): Promise<void> {
  for (const older of await cache.keys()) {
    await cache.delete(older);
  }
  await cache.put(address, new Response(packed));
}

async function download(address: URL, onProgress: (progress: Progress) => void): Promise<Blob> {
  const lost = (cause: unknown): never => {
    const message = "the download of the compiler broke off; check your connection, and run again";
    throw new Error(message, { cause });
  };
  // The browser's own cache would be a second copy, and could hold on to a damaged one.
  const response = await fetch(address, { cache: "no-store" }).catch(lost);
  if (!response.ok || !response.body) {
    throw new Error(`this site does not have the compiler: ${address} gave ${response.status}`);
  }
  let loaded = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, onward) {
      loaded += chunk.length;
      onProgress({ loaded, total: Math.max(loaded, DOWNLOAD_BYTES) });
      onward.enqueue(chunk);
    },
  });
  const packed = await new Response(response.body.pipeThrough(counter)).blob().catch(lost);
  onProgress({ loaded, total: loaded });
  return packed;
}

async function unpack(packed: Blob): Promise<Uint8Array<ArrayBuffer>> {
  const damaged = (cause?: unknown): never => {
    throw new Error("the compiler arrived damaged; run again to download it anew", { cause });
  };
  const stream = packed.stream().pipeThrough(new DecompressionStream("gzip"));
  const wasm = new Uint8Array(await new Response(stream).arrayBuffer().catch(damaged));
  return (await isPinned(wasm)) ? wasm : damaged();
}
