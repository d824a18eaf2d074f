// What the figures share. Each is a list of controls and a pure function from their values to
// pictures, so the same code draws the live figure and its stills. `across` is the number of cells
// that fit side by side: 32, or 16 on a phone.

// biome-ignore-all lint/correctness/noUnusedVariables: the scripts after this one use them

const Figures = {};
const LANES = Array.from({ length: 32 }, (_, lane) => lane);

const Draw = {
  svg: (width, height, description, parts) =>
    `<svg class="drawing" viewBox="0 0 ${width} ${height}" width="${1.25 * width}" ` +
    `role="img" aria-label="${description}">\n` +
    `${parts.flat(Infinity).join("\n")}\n</svg>`,

  box: (x, y, width, height, style) =>
    `<rect class="${style}" x="${+x.toFixed(2)}" y="${y}" ` +
    `width="${+width.toFixed(2)}" height="${height}" rx="1.5"/>`,

  // One dashed line draws a whole row of cells.
  cells: (x, y, count, pitch, height) =>
    `<path class="idle" d="M${x} ${y + height / 2}h${count * pitch}" ` +
    `stroke-width="${height}" stroke-dasharray="${pitch - 1} 1"/>`,

  text: (x, y, words, style = "") => `<text class="${style}" x="${x}" y="${y}">${words}</text>`,

  count: (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`,

  times: (count, draw) => Array.from({ length: count }, (_, index) => draw(index)),
};
