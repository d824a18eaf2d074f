// Numbers the lines of each listing as its file does, and marks the changed words of a diff.

{
  // Two lines that share less than this are not worth comparing word by word.
  const ALIKE = 0.5;

  function line(tag, gutter, text, language) {
    const element = Object.assign(document.createElement(tag), { className: "line" });
    element.dataset.gutter = gutter;
    const known = hljs.getLanguage(language) ? language : "plaintext";
    element.innerHTML = `${hljs.highlight(known, text, true).value}\n`;
    return element;
  }

  // The characters of `own` from its first word that differs from `other` to its last.
  function changedSpan(own, other) {
    const [a, b] = [own, other].map((text) => text.match(/\w+|\W/g) ?? []);
    const most = Math.min(a.length, b.length);
    let [head, tail] = [0, 0];
    while (head < most && a[head] === b[head]) head++;
    while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
    const isAlike = head + tail >= ALIKE * most;
    return isAlike
      ? [a.slice(0, head).join("").length, a.slice(0, a.length - tail).join("").length]
      : [0, 0];
  }

  // The highlighter has cut the line into many pieces, so each is marked by itself.
  function mark(element, [start, end]) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const pieces = [];
    while (walker.nextNode()) pieces.push(walker.currentNode);
    let offset = 0;
    for (const piece of pieces) {
      const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, piece.length)];
      offset += piece.length;
      if (from >= to) continue;
      const range = new Range();
      range.setStart(piece, from);
      range.setEnd(piece, to);
      range.surroundContents(document.createElement("b"));
    }
  }

  // Lines are numbered as in the new file, which is the one that reports speak of.
  function diff(text) {
    const lines = [];
    let number = 0;
    const numbered = (tag, sign, own) => line(tag, String(number++).padStart(3) + sign, own, "cpp");
    const withoutSigns = (run) =>
      run
        .split("\n")
        .slice(0, -1)
        .map((own) => own.slice(1));
    for (const [, start, removed, added, same] of text.matchAll(
      /^@@ \S+ \+(\d+).*\n|^(?=[-+])((?:-.*\n)*)((?:\+.*\n)*)|^(.*)\n/gm,
    )) {
      if (start) {
        if (lines.length > 0) lines.push(line("span", "  ⋮", "", "cpp"));
        number = Number(start);
      } else if (same !== undefined) {
        lines.push(numbered("span", "", same.slice(1)));
      } else {
        const [before, after] = [removed, added].map(withoutSigns);
        const gone = before.map((own) => line("del", "   −", own, "cpp"));
        const fresh = after.map((own) => numbered("ins", "+", own));
        for (let index = 0; before.length === after.length && index < before.length; index++) {
          mark(gone[index], changedSpan(before[index], after[index]));
          mark(fresh[index], changedSpan(after[index], before[index]));
        }
        lines.push(...gone, ...fresh);
      }
    }
    return lines;
  }

  for (const listing of document.querySelectorAll(".listing")) {
    const code = listing.querySelector("pre > code");
    const [language, first] = [
      code.className.match(/language-(\w+)/)[1],
      Number(listing.dataset.firstLine),
    ];
    const numbered = (text, index) =>
      line("span", String(first + index).padStart(3), text, language);
    const text = code.textContent.replace(/\n?$/, "\n");
    code.replaceChildren(
      ...(language === "diff" ? diff(text) : text.split("\n").slice(0, -1).map(numbered)),
    );
  }

  // Stock mdBook leaves links to the repository's files relative, and turns `.md` into `.html`.
  // They work from the book's own folder. A server has only the book, so there they are plain text.
  for (const link of document.querySelectorAll(`main a[href^="${path_to_root}../"]`)) {
    if (location.protocol === "file:") link.href = link.href.replace(/\.html(#.*)?$/, ".md");
    else link.replaceWith(...link.childNodes);
  }
}
