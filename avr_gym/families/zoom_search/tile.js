// The name of a tile: typed, or filled in by a click on the picture. The tile is also marked for the next zoom,
// since an agent can work out a tile's box from its name, and a finger cannot drag one so small.
WIDGETS.tile = ({ options, title, changed, stage }) => {
  const { left, top, side, rows, columns } = options;
  const input = h("input", { type: "text", size: 4, maxLength: 3, placeholder: "such as C4", "aria-label": title, oninput: show });
  const holds = (row, column) => row >= 0 && row < rows && column >= 0 && column < columns;
  const name = (row, column) => String.fromCharCode(65 + row) + (column + 1);

  function place() {
    const found = /^([A-Z])(\d+)$/.exec(input.value.trim().toUpperCase());
    const at = found && [found[1].charCodeAt(0) - 65, found[2] - 1];
    return at && holds(...at) ? at : null;
  }

  function show() {
    const at = place();
    const corner = (more) => [left + (at[1] + more) * side, top + (at[0] + more) * side];
    const box = at && [...corner(0), ...corner(1)];
    stage.mark(input, box);
    if (box && stage.forTools) stage.setBox(box);
    changed();
  }

  stage.onTap((x, y) => {
    const at = [Math.floor((y - top) / side), Math.floor((x - left) / side)];
    if (!holds(...at)) return;
    input.value = name(...at);
    show();
  });
  const help = `Click a tile, or type its name.${stage.forTools ? " That also marks it for Zoom." : ""}`;
  return { element: [hint(help), input], value: () => place() && name(...place()) };
};
