// The 32 banks, and the wavefronts in which they serve one warp. Three figures show them: for
// strides, for a column of a tile, and for accesses of any width.

{
  const [BANKS, WORD] = [32, 4];
  const [CELL, LEFT, HEIGHT] = [17, 38, 18];
  const TILE = 32;

  // Wide accesses go a half or a quarter of a warp at a time. Loads whose lanes pair up go double.
  function lanesPerPhase(access, bytes, addresses) {
    const lanes = LANES.length / Math.ceil(bytes / WORD);
    const paired = (distance) =>
      addresses.every((own, lane) => own === null || (addresses[lane ^ distance] ?? own) === own);
    return bytes > WORD && access === "load" && (paired(1) || paired(2)) ? 2 * lanes : lanes;
  }

  // Each wavefront maps a bank to the lanes that it serves. An idle lane's address is null.
  function wavefronts(access, bytes, addresses) {
    const size = lanesPerPhase(access, bytes, addresses);
    return Draw.times(LANES.length / size, (phase) => {
      const lanesAt = new Map();
      for (const lane of LANES.slice(phase * size, (phase + 1) * size)) {
        if (addresses[lane] === null) continue;
        const word = Math.floor(addresses[lane] / WORD);
        lanesAt.set(word, [...(lanesAt.get(word) ?? []), lane]);
      }
      const waves = [];
      for (const [word, lanes] of lanesAt) {
        if (waves.every((wave) => wave.has(word % BANKS))) waves.push(new Map());
        waves.find((wave) => !wave.has(word % BANKS)).set(word % BANKS, lanes);
      }
      return waves;
    });
  }

  // Where in its row the cell of column 0 is kept. A swizzle stays inside the row's `columns`.
  const SWIZZLES = {
    off: () => 0,
    "c ^ r": (row, columns) => row % columns,
    "c ^ r / 4": (row, columns) => Math.floor(row / 4) % columns,
  };

  // The element that each lane wants. Down a column, neighbouring lanes are `stride` rows apart.
  function elements({ walk, stride, width, swizzle, bytes }) {
    if (walk === "row") return LANES.map((lane) => lane * stride);
    const columns = Math.min((BANKS * WORD) / bytes, 2 ** Math.floor(Math.log2(width)));
    return LANES.map((lane) => lane * stride * width + SWIZZLES[swizzle](lane * stride, columns));
  }

  // A column for each bank and a row for each wavefront. A phone gets half the banks at a time.
  function drawBanks(phases, bytes, across, summary) {
    const [parts, span] = [[], CELL * Math.ceil(bytes / WORD) - 1];
    let y = 0;
    phases.forEach((waves, phase) => {
      const lanes = LANES.length / phases.length;
      if (phases.length > 1) {
        const title = `phase ${phase + 1}: lanes ${phase * lanes} to ${(phase + 1) * lanes - 1}`;
        parts.push(Draw.text(0, y + 13, title, "phase strong"));
        y += HEIGHT;
      }
      for (let first = 0; first < BANKS; first += across) {
        const x = (bank) => LEFT + (bank - first) * CELL;
        parts.push(Draw.text(LEFT - 5, y + 12, "bank", "faint small end"));
        parts.push(
          Draw.times(across / 2, (index) =>
            Draw.text(x(first + 2 * index) + 8, y + 12, first + 2 * index, "faint small middle"),
          ),
        );
        y += HEIGHT;
        waves.forEach((wave, turn) => {
          const served = [...wave].filter(([bank]) => first <= bank && bank < first + across);
          if (turn > 0 && served.length === 0) return;
          parts.push(
            Draw.text(LEFT - 5, y + 12, `#${turn + 1}`, "faint small end"),
            Draw.cells(LEFT, y, across, CELL, HEIGHT - 2),
          );
          for (const [bank, lanes] of served) {
            parts.push(Draw.box(x(bank), y, span, HEIGHT - 2, turn > 0 ? "late" : "wanted"));
            parts.push(
              Draw.text(x(bank) + span / 2, y + 12, lanes.length > 1 ? "∗" : lanes[0], "lane"),
            );
          }
          y += HEIGHT;
        });
        y += 6;
      }
    });
    return Draw.svg(LEFT + across * CELL + 2, y, summary, parts);
  }

  // The row of the tile that each lane uses, as it lies in memory.
  function drawTile({ stride, width, bytes }, wanted) {
    const [pitch, top, height] = [Math.min(8, Math.floor(262 / width)), 36, 7];
    const left = LEFT + 10;
    const row = (lane) => {
      const [start, y] = [lane * stride * width, top + lane * height];
      const box = (col, style) => Draw.box(left + col * pitch, y, pitch - 1, height - 1, style);
      const inBank0 = Draw.times(width, (col) => col).filter(
        (col) => ((start + col) * bytes) % (BANKS * WORD) === 0,
      );
      return [
        Draw.cells(left, y, width, pitch, height - 1),
        inBank0.map((col) => box(col, "before")),
        box(wanted[lane] - start, "wanted in-tile"),
        lane % 8 === 0 ? Draw.text(left - 4, y + 8, `row ${lane * stride}`, "faint small end") : [],
      ];
    };
    const padding = [
      Draw.box(
        left + TILE * pitch - 0.5,
        top - 1,
        (width - TILE) * pitch,
        32 * height + 1,
        "outline",
      ),
      Draw.text(left + width * pitch, top - 6, "padding", "faint small end"),
    ];
    return Draw.svg(
      left + 264,
      top + 32 * height + 2,
      "The tile, with the cell that each lane wants.",
      [
        Draw.text(left, 13, "the tile: grey cells are in bank 0"),
        LANES.map(row),
        width > TILE ? padding : [],
      ],
    );
  }

  function draw(state, across, showsTile) {
    const wanted = elements(state);
    const phases = wavefronts(
      state.access,
      state.bytes,
      wanted.map((element) => element * state.bytes),
    );
    const degree = Math.max(...phases.map((phase) => phase.length));
    const summary =
      `${Draw.count(phases.flat().length, "wavefront")}, ideal ${phases.length}: ` +
      (degree > 1 ? `conflict degree ${degree}.` : "no conflict.");
    // Beside the tile there is room for half the banks.
    const banks = drawBanks(phases, state.bytes, showsTile ? 16 : across, summary);
    return { summary, pictures: showsTile ? [drawTile(state, wanted), banks] : [banks] };
  }

  const row = { walk: "row", stride: 1, width: TILE, swizzle: "off", bytes: WORD, access: "load" };
  const column = { ...row, walk: "column" };
  const inTile = (state) => state.walk === "column";

  Figures.strides = {
    draw: (state, across) => draw({ ...row, ...state }, across),
    controls: [{ name: "stride", label: "Stride, in words", min: 0, max: 33 }],
    presets: {
      "Stride 1": { stride: 1 },
      "Stride 2": { stride: 2 },
      "Stride 3": { stride: 3 },
      Broadcast: { stride: 0 },
    },
    stills: ["Stride 1", "Stride 2", "Stride 3"],
  };

  const plain = { width: TILE, swizzle: "off", stride: 1 };
  Figures.column = {
    draw: (state, across) => draw({ ...column, ...state }, across, true),
    controls: [
      { name: "width", label: "Tile width", min: TILE, max: 65 },
      { name: "swizzle", label: "Swizzle", options: ["off", "c ^ r"] },
      { name: "stride", label: "Rows apart", min: 1, max: 8 },
    ],
    presets: {
      "Width 32": plain,
      Padded: { ...plain, width: 33 },
      Swizzled: { ...plain, swizzle: "c ^ r" },
    },
    stills: ["Width 32", "Padded", "Swizzled"],
  };

  const quads = { ...column, stride: 4, width: 16, bytes: 16, access: "store" };
  Figures.banks = {
    draw,
    wavefronts,
    controls: [
      { name: "bytes", label: "Bytes a lane", options: [1, 2, 4, 8, 16] },
      { name: "access", label: "Access", options: ["load", "store"] },
      { name: "walk", label: "Lanes go along a", options: ["row", "column"] },
      { name: "stride", label: "Stride", min: 0, max: 33 },
      { name: "width", label: "Tile width", min: 16, max: 65, applies: inTile },
      { name: "swizzle", label: "Swizzle", options: Object.keys(SWIZZLES), applies: inTile },
    ],
    presets: {
      "A row of float4": { ...row, bytes: 16 },
      "Wide broadcast": { ...row, bytes: 16, stride: 0 },
      "Episode 06's store": quads,
      "Episode 06's swizzle": { ...quads, swizzle: "c ^ r / 4" },
    },
    stills: ["A row of float4"],
  };
}
