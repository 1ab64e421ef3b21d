// The opened sheet in `avr-gym play`: pick a shape, then punch cells with the mouse, or with the arrows and the space bar.

WIDGETS.holes = ({ options: { size, shapes, outlines }, title, changed }) => {
  const holes = new Map();
  let shape = shapes[0];
  let cursor = 0;

  function icon(name) {
    const points = outlines[name].map(([x, y]) => `${50 + 5 * x}% ${50 + 5 * y}%`);
    return h("span.hole", { style: `clip-path: polygon(${points.join(", ")})` });
  }

  const place = (index) => ({ row: Math.floor(index / size) + 1, column: (index % size) + 1 });
  const keys = keyField("shape", shapes, { face: icon, onPick: choose });
  const cells = range(size * size).map((index) =>
    h("button", { type: "button", onclick: () => punch(index), onkeydown: steer }),
  );
  const numbered = range(size).map((row) => [h("small", row + 1), cells.slice(row * size, (row + 1) * size)]);
  const sheet = h("div.opened", { role: "group", "aria-label": title }, h("small"), range(size, 1).map((n) => h("small", n)));
  sheet.append(...numbered.flat(2));
  sheet.style.setProperty("--size", size);

  function choose(name) {
    shape = name;
    keys.select([name]);
  }

  function draw() {
    cells.forEach((cell, index) => {
      const { row, column } = place(index);
      cell.tabIndex = index === cursor ? 0 : -1;
      cell.setAttribute("aria-label", `row ${row}, column ${column}: ${holes.get(index) ?? "no hole"}`);
      fill(cell, holes.has(index) ? [icon(holes.get(index))] : []);
    });
  }

  function punch(index) {
    if (holes.get(index) === shape) holes.delete(index);
    else holes.set(index, shape);
    cursor = index;
    draw();
    changed();
  }

  function steer(event) {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    const within = (number) => Math.min(Math.max(number, 1), size) - 1;
    const { row, column } = place(cells.indexOf(event.currentTarget));
    cursor = within(row + move[0]) * size + within(column + move[1]);
    draw();
    cells[cursor].focus();
  }

  const help = forKeys("On the sheet the arrows move and Space makes a hole. Digits pick a shape.");
  choose(shape);
  draw();
  return {
    element: [keys, sheet, h("p.quiet", "Pick a shape, then click a cell to make a hole, and again to remove it.", help)],
    value: () => (holes.size ? [...holes].map(([index, name]) => ({ ...place(index), shape: name })) : null),
    save: () => [...holes],
    restore: (saved) => (saved.forEach(([index, name]) => holes.set(index, name)), draw(), changed()),
    onDigit: (digit) => shapes[digit - 1] && choose(shapes[digit - 1]),
  };
};
