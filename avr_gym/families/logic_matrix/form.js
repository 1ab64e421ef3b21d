// The widget for a panel in `avr-gym play`: for each layer a board to click on, and a field to type names into.

/** Where a member lies on its board, as a style. Each reaches so far past its points, in cells, along and across. */
function placed(layer, [top, left], [bottom, right], lattice) {
  const [along, across] = { dots: [0.4, 0.4], shapes: [0.4, 0.4], edges: [-0.2, 0.2], lines: [0.5, 0.2] }[layer];
  const [x, y] = top === bottom ? [along, across] : [across, along];
  const share = (cells) => `${(100 * cells) / lattice}%`;
  return (
    `left: ${share(left + 0.5 - x)}; width: ${share(right - left + 2 * x)}; ` +
    `top: ${share(top + 0.5 - y)}; height: ${share(bottom - top + 2 * y)}`
  );
}

function layerEditor(layer, members, lattice, changed) {
  const typed = h("input", { type: "text", "aria-label": layer, autocapitalize: "off", placeholder: `such as ${members[0][0]} ${members.at(-1)[0]}`, oninput: read });
  const boxes = members.map(([name]) =>
    h("input", { type: "checkbox", tabIndex: -1, "aria-label": `${layer} ${name}`, onchange: write }),
  );
  const marks = members.map(([name, first, last], place) =>
    h(first[0] === last[0] ? "label.across" : "label.down", { title: name, style: placed(layer, first, last, lattice) }, boxes[place]),
  );
  const chosen = () => members.filter((_, place) => boxes[place].checked).map(([name]) => name);

  function write() {
    typed.value = chosen().join(" ");
    typed.setCustomValidity("");
    changed();
  }

  function read() {
    const words = typed.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const names = new Set(words.map((word) => word.split("-").sort().join("-")));
    members.forEach(([name], place) => (boxes[place].checked = names.has(name)));
    typed.setCustomValidity(chosen().length === names.size ? "" : "Not on the lattice");
    changed();
  }

  const letters = range(lattice).map((column) => h("small", String.fromCharCode(97 + column)));
  const numbers = range(lattice, 1).map((row) => h("small", row));
  const board = h("div.lattice", { style: `--lattice: ${lattice}` }, h("small"), letters, numbers, h(`div.points.${layer}`, marks));
  return { layer, chosen, isValid: () => typed.validity.valid, element: h("div", h("h3", layer), board, typed) };
}

WIDGETS.lattice = ({ options: { lattice, boards }, changed }) => {
  const editors = Object.entries(boards).map(([layer, members]) => layerEditor(layer, members, lattice, changed));
  function value() {
    if (!editors.every(({ isValid }) => isValid()) || !editors.some(({ chosen }) => chosen().length)) return null;
    return Object.fromEntries(editors.map(({ layer, chosen }) => [layer, chosen()]));
  }
  const hint = h("p.quiet", "Click what the missing panel has in each layer, or type the names below its board.");
  return { element: [hint, h("div.lattices", editors.map(({ element }) => element))], value };
};
