// Puts a word's definition first among the hits for that word.

if (window.elasticlunr) {
  const { prototype } = elasticlunr.Index;
  const { search } = prototype;
  prototype.search = function (query, options) {
    const stems = (words) => this.pipeline.run(elasticlunr.tokenizer(words)).join(" ");
    const defines = ({ ref }) => {
      const { breadcrumbs, title } = this.documentStore.getDoc(ref);
      // One entry can define several words, as in "Device, host".
      return (
        breadcrumbs.startsWith("Glossary") &&
        title.split(", ").some((word) => stems(word) === stems(query))
      );
    };
    return search.call(this, query, options).sort((a, b) => defines(b) - defines(a));
  };
}
