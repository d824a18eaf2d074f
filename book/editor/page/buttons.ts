// Gives a button to each place that can open the editor. This is all that a chapter loads of it
// until the reader presses one, so it imports nothing.

const folder = new URL(".", (document.currentScript as HTMLScriptElement).src);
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
    problem.hidden = true;
    try {
      // A browser remembers that a module has failed to load, so each try has a new address.
      const address = `${folder}editor.js${failures ? `?${failures}` : ""}`;
      const editor: typeof import("./main.ts") = await import(address).catch((error) => {
        failures += 1;
        throw error;
      });
      await editor.open(id, mark, button);
    } catch (error) {
      problem.hidden = false;
      problem.textContent =
        location.protocol === "file:"
          ? "The editor needs a server. To start one, run: cargo run -p book"
          : `The editor did not load. Check the connection, and try again. (${error})`;
    }
    button.ariaBusy = null;
  };
  if (kind === "playground") button.click();
}
