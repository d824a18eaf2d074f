// For a narrow screen: keeps each word of a command whole, and says what scrolls sideways.

{
  // A browser would break a line after any hyphen, even inside `--size`.
  function keepWordsWhole(code) {
    const walker = document.createTreeWalker(code, NodeFilter.SHOW_TEXT);
    const pieces = [];
    while (walker.nextNode()) pieces.push(walker.currentNode);
    const whole = (word) =>
      Object.assign(document.createElement("span"), { className: "word", textContent: word });
    for (const piece of pieces) {
      piece.replaceWith(
        ...piece.data.split(/(\s+)/).map((word) => (word.includes("-") ? whole(word) : word)),
      );
    }
  }
  document.querySelectorAll("main :is(:not(pre) > code, code.language-sh)").forEach(keepWordsWhole);

  // A phone hides its scroll bars until they move.
  const sizes = new ResizeObserver((changes) => {
    for (const { target } of changes)
      target.hint.hidden = target.scrollWidth <= target.clientWidth + 1;
  });
  for (const box of document.querySelectorAll(
    "main :is(.table-wrapper, .printout .panels, :not(.listing) > pre > code)",
  )) {
    box.hint = Object.assign(document.createElement("p"), {
      className: "scrolls",
      hidden: true,
      ariaHidden: true,
    });
    (box.closest("pre") ?? box).before(box.hint);
    sizes.observe(box);
  }
}
