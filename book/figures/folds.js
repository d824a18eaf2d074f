// Opens a folded part when a link or a search leads into it, and for printing.

{
  const folds = [...document.querySelectorAll("main details")];
  const openOnly = (wanted) => {
    for (const [index, fold] of folds.entries()) fold.open = wanted[index];
  };
  const areOpen = () => folds.map((fold) => fold.open);

  const showTarget = () => {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const closed = folds.filter((fold) => !fold.open && fold.contains(target));
    for (const fold of closed) fold.open = true;
    if (closed.length > 0) target.scrollIntoView();
  };
  openOnly(Visit.recall("folds") ?? areOpen());
  showTarget();
  addEventListener("hashchange", showTarget);
  addEventListener("pagehide", () => Visit.remember("folds", areOpen()));

  addEventListener("beforeprint", () => {
    const before = areOpen();
    openOnly(folds.map(() => true));
    addEventListener("afterprint", () => openOnly(before), { once: true });
  });
}
