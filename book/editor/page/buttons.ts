// Gives a button to each place that can open the editor. This is all that a chapter loads of it
// until the reader presses one, so it imports nothing.

const folder = new URL(".", (document.currentScript as HTMLScriptElement).src);
let editor: typeof import("./main.ts") | undefined;
let failures = 0;

for (const mark of document.querySelectorAll<HTMLElement>("[data-editor]")) {
  const id = mark.dataset.editor ?? "";
  const [kind, name] = id.split("/");
  const labels: Record<string, string> = { edit: "Try this edit", exercise: `Do ${name}.cu here` };
  const button = document.createElement("button");
  const problem = Object.assign(document.createElement("p"), { role: "alert", hidden: true });
  button.className = "open-editor";
  button.textContent = labels[kind ?? ""] ?? "Edit and run";
  mark.prepend(button);
  button.after(problem);

  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    problem.textContent = await open(id, mark, button);
    problem.hidden = !problem.textContent;
    button.ariaBusy = null;
  };
  if (kind === "playground") button.click();
}

/** Gives the reason if it cannot. */
async function open(id: string, mark: HTMLElement, button: HTMLElement): Promise<string> {
  if (location.protocol === "file:") return "The editor needs a server. Run: cargo run -p book";
  try {
    // A browser remembers that a module has failed to load, so each try has a new address.
    const address = `${folder}editor.js${failures ? `?${failures}` : ""}`;
    editor ??= await import(address);
    await editor?.open(id, mark, button);
    return "";
  } catch (error) {
    failures += 1;
    return `The editor did not load. Check your connection, and try again. (${error})`;
  }
}
