// Opens the editor in a page. `buttons.ts` loads this when a reader first asks for it.

import { element } from "./dom.ts";
import STYLE from "./editor.css";
import { Panel, panels } from "./panel.ts";
import { playground } from "./playground.ts";
import { beside } from "./runner.ts";
import type { Sample } from "./sample.ts";

document.head.append(element("style", {}, STYLE));

/** The button that opened each panel. A file that a page lists twice has one panel, which moves. */
const openers = new Map<string, HTMLElement>();

/** Opens the sample `id` below `mark`, the listing or the place that stands for it. */
export async function open(id: string, mark: HTMLElement, opener: HTMLElement): Promise<void> {
  if (id === "playground") {
    mark.after(playground(await load(id)));
    mark.classList.add("replaced");
    return;
  }

  const sample = panels.has(id) ? null : await load(id);
  const panel = panels.get(id) ?? new Panel(sample as Sample, () => close(id)?.focus());
  close(id);
  openers.set(id, opener);
  mark.after(panel.element);
  mark.classList.add("replaced");
  panel.reveal(Number(mark.dataset.firstLine ?? 1));
  panel.focus();
  // A panel that has moved down the page has taken its height with it.
  if (panel.element.getBoundingClientRect().top < 0) panel.element.scrollIntoView();
  // A chapter asks for a prediction after its edit to try, so that one waits for the reader.
  if (id.startsWith("kernel/") && panel.isAsGiven && !panel.hasRun) panel.run();
}

/** Brings back the listing that a panel had replaced, and gives its button. */
function close(id: string): HTMLElement | undefined {
  const opener = openers.get(id);
  opener?.closest(".replaced")?.classList.remove("replaced");
  panels.get(id)?.element.remove();
  return opener;
}

async function load(id: string): Promise<Sample> {
  const response = await fetch(beside(`samples/${id}.json`));
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.json();
}
