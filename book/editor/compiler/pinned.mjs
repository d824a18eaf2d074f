// The one build of clang that the pages use. It is the file `gen/llvm.core.wasm` of the npm package
// @yowasp/clang, whose version package.json pins.

/** Of the WebAssembly file, before it is packed. */
export const SHA256 = "543493113384141ee3a5a0007ed1064b9bce7e2db9636d0286c601d7d2c6af60";

/** About how much a reader downloads. */
export const DOWNLOAD_BYTES = 23_000_000;

/**
 * The name of the gzipped file. It does not end in `.gz`, since some hosts unpack those on the way.
 * It has the hash in it, so that no cache can answer with another release.
 */
export const PACKED_NAME = `clang-${SHA256.slice(0, 12)}.bin`;

/**
 * Whether these bytes are that file.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export async function isPinned(bytes) {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("") === SHA256;
}
