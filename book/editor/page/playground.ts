// The playground. A link's kernel gets a panel and a saved copy of its own, so opening one
// replaces nothing. It runs only when the reader says so.

import { box, button, type Child, fill } from "./dom.ts";
import { fromFragment, type Shared } from "./link.ts";
import { Panel, panels } from "./panel.ts";
import type { Sample } from "./sample.ts";

export function playground(sample: Sample): HTMLElement {
  const [place, own] = [box("playground"), new Panel(sample)];
  const show = () => {
    try {
      const shared = fromFragment(location.hash);
      fill(place, shared ? guest(shared) : own.element);
    } catch (error) {
      fill(place, box("editor", box("notice bad", (error as Error).message)), own.element);
    }
  };
  const leaveLink = () => {
    history.pushState(null, "", location.pathname);
    show();
    own.focus();
  };

  function guest({ main, files, options, estimate }: Shared): Child {
    const id = `link/${location.hash}`;
    const launches = [{ name: "", options, estimate }];
    const panel = panels.get(id) ?? new Panel({ id, main, files, launches, edit: null });
    const keep = () => {
      if (!own.isAsGiven && !confirm("Replace your own work in the playground with this?")) return;
      const draft = panel.draft();
      const { [main]: text = "", ...others } = draft.files;
      own.load({ ...draft, files: { "reference.cu": "", ...others, [sample.main]: text } });
      leaveLink();
    };
    const notice = box(
      "notice",
      "This kernel came from a link. Your own work is kept apart from it. ",
      button("Show my own", leaveLink),
      button("Make this my own", keep),
    );
    return [box("editor", notice), panel.element];
  }

  addEventListener("hashchange", show);
  show();
  return place;
}
