// Keeps what a reader has set on this page, so that Back and Reload find it as they left it.

// biome-ignore lint/correctness/noUnusedVariables: the scripts after this one use it
const Visit = {
  key: (name) => `${location.pathname} ${name}`,

  // A browser may forbid storage. The page then starts afresh each time.
  remember(name, value) {
    try {
      sessionStorage.setItem(Visit.key(name), JSON.stringify(value));
    } catch {}
  },

  recall(name) {
    const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
    try {
      return isReturn ? JSON.parse(sessionStorage.getItem(Visit.key(name))) : null;
    } catch {
      return null;
    }
  },
};
