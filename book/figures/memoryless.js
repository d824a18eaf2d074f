// Four lanes turn a 16 x 4 patch in their registers, as `episode-x-memoryless/stores64.cu` does.

Figures.memoryless = (() => {
  const NAMES = "abcd";
  const [WIDTH, HEIGHT, LEFT, TOP] = [54, 32, 26, 38];

  const mod4 = (value) => value & 3;
  const grid = (cell) => Draw.times(4, (row) => Draw.times(4, (lane) => cell(row, lane)));

  // Each grid holds quads: rows 4 * quad to 4 * quad + 3 of the input's column `col`.
  const loaded = grid((quad, lane) => ({ quad, col: lane }));
  const rotated = grid((quad, lane) => loaded[quad][mod4(lane - quad)]);
  const exchanged = grid((slot, lane) => rotated[lane < 2 ? slot : slot ^ 2][lane]);
  const pick = (col, lane) => mod4(lane % 2 === 0 ? -col : 1 - col);
  const selected = grid((col, lane) => exchanged[pick(col, lane)][lane]);
  const stored = grid((col, place) => selected[col][mod4(place + col)]);

  const registers = { across: (lane) => `lane ${lane}`, down: (slot) => `q${slot}` };
  const PANELS = [
    {
      title: "the input, 16 x 4",
      quads: loaded,
      across: (col) => NAMES[col],
      down: (quad) => 4 * quad,
      cut: "rows",
    },
    { title: "loaded", quads: loaded, ...registers },
    { title: "rotated", quads: rotated, ...registers },
    { title: "exchanged", quads: exchanged, ...registers },
    { title: "selected, in four turns", quads: selected, ...registers, down: (col) => NAMES[col] },
    {
      title: "the output, 4 x 16",
      quads: stored,
      across: (quad) => 4 * quad,
      down: (col) => NAMES[col],
      cut: "columns",
    },
  ];

  const STEPS = {
    load: (name) =>
      `Each lane loads one column, as four quads. All of column ${name} is in one lane.`,
    rotate: (name) =>
      `Quad q moves q lanes to the right. Now every lane holds one quad of column ${name}.`,
    exchange: (name, col) =>
      `Lanes 2 and 3 swap q0 with q2 and q1 with q3. Column ${name} is now in ` +
      `q${pick(col, 0)} of the even lanes and q${pick(col, 1)} of the odd ones.`,
    select: (name, col) =>
      `For column ${name}, even lanes pick q${pick(col, 0)} ` +
      `and odd lanes q${pick(col, 1)}: one select.`,
    store: (name, col) =>
      `Lanes 0 to 3 hold quads ${selected[col].map(({ quad }) => quad).join(", ")}. ` +
      `Each goes to its place, and together they write 64 bytes of row ${name}.`,
  };

  function panel({ title, quads, across, down, cut }, when, followed) {
    const cell = (row, lane) => {
      const [x, y, { quad, col }] = [LEFT + lane * WIDTH, TOP + row * HEIGHT, quads[row][lane]];
      // In memory, a quad is drawn as its four floats.
      const part = (index) =>
        cut === "rows"
          ? Draw.box(x + 1, y + 1 + index * 7.5, WIDTH - 2, 6.8, `hue${col}`)
          : Draw.box(x + 1 + index * 13, y + 1, 12.3, HEIGHT - 2, `hue${col}`);
      return [
        cut ? Draw.times(4, part) : Draw.box(x + 1, y + 1, WIDTH - 2, HEIGHT - 2, `hue${col}`),
        col === followed ? Draw.box(x + 1.5, y + 1.5, WIDTH - 3, HEIGHT - 3, "followed") : [],
        Draw.text(
          x + WIDTH / 2,
          y + 20,
          `${NAMES[col]}${4 * quad}–${4 * quad + 3}`,
          "quad small middle",
        ),
      ];
    };
    return Draw.svg(LEFT + 4 * WIDTH + 2, TOP + 4 * HEIGHT + 2, `${when}: ${title}`, [
      Draw.text(LEFT / 2 + 2 * WIDTH, 13, `${when}: ${title}`, "middle"),
      Draw.times(4, (index) => [
        Draw.text(LEFT + (index + 0.5) * WIDTH, TOP - 5, across(index), "faint small middle"),
        Draw.text(LEFT - 4, TOP + index * HEIGHT + 20, down(index), "faint small end"),
      ]),
      grid(cell),
    ]);
  }

  function draw({ step, column }) {
    const [index, col] = [Object.keys(STEPS).indexOf(step), NAMES.indexOf(column)];
    const pictures = [panel(PANELS[index], "before", col), panel(PANELS[index + 1], "after", col)];
    return { summary: STEPS[step](column, col), pictures };
  }

  return {
    draw,
    controls: [
      { name: "step", label: "Step", options: Object.keys(STEPS) },
      { name: "column", label: "Follow column", options: [...NAMES] },
    ],
    presets: Object.fromEntries(Object.keys(STEPS).map((step) => [step, { step, column: "b" }])),
    stills: Object.keys(STEPS),
    hidesPresets: true,
  };
})();
