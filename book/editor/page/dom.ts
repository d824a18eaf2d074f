// Builds the page's elements. A string always becomes text here, and never markup.

/** `null` and `false` stand for nothing, so that a part can be left out where it is written. */
export type Child = Node | string | null | false | Child[];

type Tags = HTMLElementTagNameMap;

export function element<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Omit<Tags[Tag], "innerHTML" | "outerHTML">>,
  ...children: Child[]
): Tags[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...nodes(children));
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...nodes(children));
}

function nodes(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child ? [child] : [];
}

export function box(className: string, ...children: Child[]): HTMLDivElement {
  return element("div", { className }, children);
}

export function button(label: Child, onclick: () => void, className = ""): HTMLButtonElement {
  return element("button", { type: "button", className, onclick }, label);
}

/** Our messages put code between backticks. */
export function prose(message: string): Child {
  const parts = message.split(/`([^`\n]+)`/);
  return parts.map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

export function paragraph(message: string, className = ""): HTMLParagraphElement {
  return element("p", { className }, prose(message));
}

/** The engine writes as a terminal does, with no capital and no full stop. */
export function sentence(message: string): string {
  return capital(/[.!?]$|\n/.test(message) ? message : `${message}.`);
}

export function capital(words: string): string {
  return words.replace(/^[a-z]/, (first) => first.toUpperCase());
}

/** Text whose lines must stay as they are. The keyboard can scroll it. */
export function printout(text: string): HTMLPreElement {
  return element("pre", { tabIndex: 0 }, text);
}

/** A part that stays folded until the reader opens it. `onFirstOpen` may then fill it. */
export function fold(title: string, content: Child, onFirstOpen = () => {}): HTMLDetailsElement {
  const made = element("details", {}, element("summary", {}, title), content);
  made.addEventListener("toggle", onFirstOpen, { once: true });
  return made;
}

/** A field for a whole number from 0 up to `count`, but without it. */
export function indexField(label: string, count: number) {
  const limits = { min: "0", max: String(count - 1), value: "0", required: true };
  const input = element("input", { type: "number", inputMode: "numeric", ...limits });
  return { input, label: element("label", { hidden: count === 1 }, `${label} `, input) };
}

export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** A number as prose has it: 4, 4.9, 4,224. */
export function figure(number: number): string {
  return number.toLocaleString("en", { maximumFractionDigits: 1 });
}

/** Hands the reader a file. */
export function download(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  // Some browsers start to read it only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
