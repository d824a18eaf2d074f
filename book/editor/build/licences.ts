// Gathers the licences of all that the editor ships: npm packages, Rust crates and clang.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const TARGET = "wasm32-unknown-unknown";
const WORKSPACE = "../..";
const LICENCE_FILE = /licen[cs]e|copying|notice/i;

/** One part, and the folder that has its licence. */
interface Part {
  name: string;
  licence: string;
  folder: string;
}

interface Crate {
  name: string;
  version: string;
  license: string | null;
  authors: string[];
  /** Our own crates have none. */
  source: string | null;
  manifest_path: string;
}

/** `bundled` has the files that went into the scripts, and `compiler` is the folder of clang. */
export function licences(bundled: string[], compiler: string): string {
  const ours = { licence: "MIT OR Apache-2.0", folder: WORKSPACE };
  const parts: Part[] = [
    { name: "This book's editor and engine", ...ours },
    { name: "Rust's standard library, by the Rust Project Developers", ...ours, folder: "" },
    { name: "clang, in compiler/", licence: "Apache-2.0 WITH LLVM-exception", folder: compiler },
    ...packages(bundled),
    ...crates(),
  ];

  // Many parts have the very same text, which stands here once.
  const partsOf = new Map<string, string[]>();
  for (const { name, folder } of parts.filter(({ folder }) => folder)) {
    for (const text of textsIn(folder)) partsOf.set(text, [...(partsOf.get(text) ?? []), name]);
  }
  const list = parts.map(({ name, licence }) => `${name}: ${licence}`).join("\n");
  const texts = [...partsOf].map(([text, names]) => `${names.join("\n")}\n\n${text}`);
  // The mark at its start tells a browser that it is UTF-8.
  const opening = `\ufeffThe editor is made of these parts. The texts of their licences follow.`;
  return [`${opening}\n\n${list}`, ...texts].join(`\n\n${"=".repeat(80)}\n`);
}

function textsIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name))
    .map(({ name }) => readFileSync(join(folder, name), "utf8").trimEnd());
}

function packages(bundled: string[]): Part[] {
  const folders = bundled.flatMap((path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  return [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    return { name: `${name} ${version}`, licence: license, folder };
  });
}

function crates(): Part[] {
  const cargo = (command: string) =>
    execFileSync("cargo", command.split(" "), { encoding: "utf8", maxBuffer: 2 ** 28 });
  const tree = cargo(`tree -qp engine --target ${TARGET} -e normal,no-proc-macro --prefix none`);
  const linked = new Set(tree.match(/^\S+ v\S+/gm));
  const metadata = cargo(`metadata -q --format-version 1 --filter-platform ${TARGET}`);
  return (JSON.parse(metadata).packages as Crate[])
    .filter(({ name, version, source }) => source && linked.has(`${name} v${version}`))
    .map(({ name, version, license, authors, manifest_path }) => {
      const names = authors.map((author) => author.replace(/\s*<.*/, "")).join(", ");
      return {
        name: `${name} ${version}${names && `, by ${names}`}`,
        licence: license ?? "see its text below",
        folder: dirname(manifest_path),
      };
    });
}
