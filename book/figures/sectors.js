// A warp's 32 addresses falling into sectors.

Figures.sectors = (() => {
  const SECTOR = 8; // floats
  const [CELL, GAP, LEFT, TOP, HEIGHT] = [17, 4, 38, 18, 19];

  function draw({ stride, offset }, across) {
    const floats = LANES.map((lane) => offset + lane * stride);
    const touched = new Set(floats.map((float) => Math.floor(float / SECTOR)));
    const [wanted, moved] = [4 * new Set(floats).size, 4 * SECTOR * touched.size];
    const summary =
      `${Draw.count(touched.size, "sector")}: ${Draw.count(moved, "byte")} moved ` +
      `for ${wanted} wanted, ${+((100 * wanted) / moved).toFixed(1)}% used.`;

    const cell = (float) => {
      const x = LEFT + (float % across) * CELL + Math.floor((float % across) / SECTOR) * GAP;
      const y = TOP + Math.floor(float / across) * HEIGHT;
      const lane = floats.indexOf(float);
      const idle = touched.has(Math.floor(float / SECTOR)) ? "wasted" : "empty";
      const box = Draw.box(x, y, CELL - 1, HEIGHT - 3, lane < 0 ? idle : "wanted");
      return lane < 0 ? box : [box, Draw.text(x + 8, y + 12, stride ? lane : "∗", "lane")];
    };
    const rows = Math.max(2, Math.floor(floats.at(-1) / across) + 1);
    const picture = Draw.svg(
      LEFT + across * CELL + (across / SECTOR - 1) * GAP,
      TOP + rows * HEIGHT,
      summary,
      [
        Draw.text(LEFT - 5, 11, "byte", "faint small end"),
        Draw.times(across / SECTOR, (sector) =>
          Draw.text(
            LEFT + 68 + sector * (SECTOR * CELL + GAP),
            11,
            "one sector",
            "faint small middle",
          ),
        ),
        Draw.times(rows, (row) =>
          Draw.text(LEFT - 5, TOP + row * HEIGHT + 12, 4 * across * row, "faint small end"),
        ),
        Draw.times(rows * across, cell),
      ],
    );
    return { summary, pictures: [picture] };
  }

  return {
    draw,
    controls: [
      { name: "stride", label: "Stride, in floats", min: 0, max: 32 },
      { name: "offset", label: "Offset, in floats", min: 0, max: 8 },
    ],
    presets: {
      "A row": { stride: 1, offset: 0 },
      "One float late": { stride: 1, offset: 1 },
      "Every other float": { stride: 2, offset: 0 },
      "A column": { stride: 32, offset: 0 },
    },
    stills: ["A row", "One float late", "Every other float"],
  };
})();
