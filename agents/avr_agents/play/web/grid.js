// The widget for a grid of colours. `starts` holds grids that the puzzle shows, by the caption of their button.

WIDGETS.grid = ({ options: { palette, longest, starts = {} }, title, changed }) => {
  // The cells beyond the size are kept, so that a slip while typing a size loses nothing.
  const blank = () => range(longest).map(() => Array(longest).fill(0));
  let cells = blank();
  let size = [Math.min(3, longest), Math.min(3, longest)];
  let cursor = [0, 0];
  let beforeStroke = cells;
  let color = Math.min(1, palette.length - 1);
  const board = h("div.board", { tabIndex: 0, role: "application", "aria-label": `${title} cells` });
  const sides = ["rows", "columns"].map((name) =>
    h("input", { type: "number", min: 1, max: longest, required: true, inputMode: "numeric", "aria-label": name, oninput: resized }),
  );
  const colors = keyField("colour", range(palette.length), {
    face: (digit) => h("span.swatch", { style: inked(digit) }, digit),
    kind: "colors",
    onPick: choose,
    captioned: false,
  });
  const filling = keyField("brush", ["Fill"], { type: "checkbox", kind: "wide", onPick() {}, captioned: false });
  const value = () => cells.slice(0, size[0]).map((row) => row.slice(0, size[1]));

  function inked(digit) {
    const [red, green, blue] = palette[digit].match(/\w\w/g).map((hex) => parseInt(hex, 16));
    return `background: ${palette[digit]}; color: ${0.3 * red + 0.59 * green + 0.11 * blue > 130 ? "#000" : "#fff"}`;
  }

  function draw() {
    cursor = cursor.map((place, axis) => clamp(place, 0, size[axis] - 1));
    board.style.setProperty("--columns", size[1]);
    board.style.setProperty("--longest", Math.max(...size));
    const cell = (digit, y, x) => h(y === cursor[0] && x === cursor[1] ? "i.cursor" : "i", { style: inked(digit) }, digit);
    fill(board, value().map((row, y) => row.map((digit, x) => cell(digit, y, x))));
    changed();
  }

  function choose(digit) {
    if (digit >= palette.length) return;
    color = digit;
    colors.select([digit]);
  }

  function resized() {
    if (sides.every((input) => input.validity.valid)) size = sides.map((input) => input.valueAsNumber);
    draw();
  }

  function startFrom(rows) {
    cells = blank();
    size = [Math.min(rows.length, longest), Math.min(rows[0].length, longest)];
    rows.slice(0, longest).forEach((row, y) => row.forEach((digit, x) => (cells[y][x] = digit)));
    sides.forEach((input, axis) => (input.value = size[axis]));
    draw();
  }

  function flood() {
    const old = cells[cursor[0]][cursor[1]];
    const open = old === color ? [] : [cursor];
    while (open.length) {
      const [y, x] = open.pop();
      if (y >= size[0] || x >= size[1] || cells[y]?.[x] !== old) continue;
      cells[y][x] = color;
      open.push([y - 1, x], [y + 1, x], [y, x - 1], [y, x + 1]);
    }
  }

  function cellAt({ clientX, clientY }) {
    const { top, left, width, height } = board.getBoundingClientRect();
    const shares = [(clientY - top) / height, (clientX - left) / width];
    return shares.map((share, axis) => clamp(Math.floor(share * size[axis]), 0, size[axis] - 1));
  }

  /** A quick drag reports only some of the cells that it crosses, so this paints the whole way. */
  function paintTo(end) {
    const steps = Math.max(...end.map((place, axis) => Math.abs(place - cursor[axis])), 1);
    for (const step of range(steps + 1)) {
      const [y, x] = end.map((place, axis) => Math.round(cursor[axis] + ((place - cursor[axis]) * step) / steps));
      cells[y][x] = color;
    }
    cursor = end;
  }

  board.onpointerdown = (event) => {
    if (event.button) return;
    event.preventDefault();
    board.focus({ preventScroll: true });
    cursor = cellAt(event);
    beforeStroke = structuredClone(cells);
    if (event.shiftKey || filling.querySelector(":checked")) flood();
    else (paintTo(cursor), board.setPointerCapture(event.pointerId));
    draw();
  };
  board.onpointermove = (event) => {
    if (board.hasPointerCapture(event.pointerId)) (paintTo(cellAt(event)), draw());
  };
  // The first finger of a pinch must leave no paint.
  board.onpointercancel = () => ((cells = beforeStroke), draw());
  board.onkeydown = (event) => {
    const [y, x] = cursor;
    if (!isShortcut(event)) return;
    if (ARROWS[event.key]) cursor = [y + ARROWS[event.key][1], x + ARROWS[event.key][0]];
    else if (event.key === " ") paintTo(cursor);
    else if (event.key.toLowerCase() === "f") flood();
    else if (/^\d$/.test(event.key) && event.key < palette.length) {
      choose(Number(event.key));
      paintTo(cursor);
      cursor = x + 1 < size[1] || y + 1 === size[0] ? [y, x + 1] : [y + 1, 0];
    } else return;
    event.preventDefault();
    event.stopPropagation();
    draw();
  };

  const button = (caption, rows) => h("button", { type: "button", onclick: () => startFrom(rows()) }, caption);
  const buttons = Object.entries(starts).map(([caption, rows]) => button(caption, () => rows));
  const clear = button("Clear", () => value().map((row) => row.fill(0)));
  const keys = forKeys("On the grid the arrows move, a digit paints and moves on, Space paints, and F or Shift-click fills.");
  choose(color);
  startFrom(value());
  return {
    element: [
      h("div.row.sides", h("label", sides[0], " rows"), h("label", sides[1], " columns")),
      h("div.row", buttons, clear, filling),
      colors,
      board,
      h("p.quiet", "Pick a colour, then click or drag to paint. With Fill on, a click paints a whole area.", keys),
    ],
    value: () => (sides.every((input) => input.validity.valid) ? value() : null),
    onDigit: choose,
    save: value,
    restore: startFrom,
  };
};
