// The scene builder and the rule builder of `avr-gym play`.

const piecesIn = (scene) => new Map(scene.map((text) => text.split(" ")).map(([cell, size, color, shape]) => [cell, { size, color, shape }]));

/** Choose a piece, then put it into cells. A cell that already holds it is emptied. Dealt pieces stay. */
WIDGETS.zendoScene = ({ options: { attributes, cells, colors, fewest, most, dealt, announcement, follows, breaks }, changed }) => {
  const brush = Object.fromEntries(Object.entries(attributes).map(([name, values]) => [name, values.at(-1)]));
  const pieces = new Map();
  let fixed = new Map();
  let shown = null;
  const words = (piece) => Object.values(piece).join(" ");
  const face = ({ size, color, shape }) => h("span.zendo-shadow", h(`span.zendo-piece.${size}.${shape}`, { style: `--color: ${colors[color]}` }));
  const keys = Object.entries(attributes).map(([name, values]) => {
    const field = keyField(name, values, { onPick: (value) => (brush[name] = value) });
    field.select([brush[name]]);
    return field;
  });
  const buttons = cells.map((cell) => h("button", { type: "button", "data-cell": cell, onclick: () => put(cell) }));
  const tally = h("p.quiet", { role: "status" });
  const record = h("div.zendo-tests", { role: "list", "aria-label": "Your tests" });
  const clear = h("button", { type: "button", onclick: () => (pieces.clear(), refresh()) }, "Clear");

  function put(cell) {
    if (pieces.has(cell) && words(pieces.get(cell)) === words(brush)) pieces.delete(cell);
    else pieces.set(cell, { ...brush });
    refresh();
  }

  function refresh() {
    cells.forEach((cell, place) => {
      const piece = fixed.get(cell) ?? pieces.get(cell);
      fill(buttons[place], piece ? face(piece) : cell).ariaLabel = `${cell} ${piece ? words(piece) : "empty"}`;
      buttons[place].disabled = fixed.has(cell);
    });
    const framed = fixed.size ? ` The ${fixed.size} in dashed frames are dealt.` : "";
    fill(tally, `${count()} placed, of ${fewest === most ? most : `${fewest} to ${most}`}.${framed} Pick a piece, then click a cell to put it there, and again to remove it.`);
    changed();
  }

  /** A new deal clears the board. */
  function show(deal) {
    if (String(deal) === shown) return;
    shown = String(deal);
    fixed = piecesIn(deal);
    pieces.clear();
    refresh();
  }

  function tested(scene, text) {
    const [kind, label] = text.includes(follows) ? ["right", "✓ follows"] : text.includes(breaks) ? ["wrong", "✕ breaks"] : ["plain", "tested"];
    const placed = piecesIn(scene);
    const board = h("div", { role: "img", "aria-label": scene.join(", ") }, cells.map((cell) => h("span", placed.has(cell) && face(placed.get(cell)))));
    return h("div", { role: "listitem" }, board, h(`span.tag.${kind}`, label));
  }

  /** An agent can reread all its tests, so they stay in sight. */
  function onSteps(steps) {
    const tests = [];
    let deal = dealt;
    for (const { arguments: given, text } of steps.filter((step) => step.status === "tool" && step.arguments?.scene)) {
      tests.unshift(tested([...deal, ...given.scene], text));
      const next = text.split(announcement)[1];
      if (next) deal = JSON.parse(next.slice(0, next.indexOf("]") + 1));
    }
    fill(record, tests).hidden = !tests.length;
    show(deal);
  }

  const count = () => fixed.size + pieces.size;
  const value = () => (count() >= fewest && count() <= most ? [...pieces].map(([cell, piece]) => `${cell} ${words(piece)}`) : null);
  const restore = (saved) => (saved.forEach(([cell, piece]) => fixed.has(cell) || pieces.set(cell, piece)), refresh());
  const element = h("div.zendo-scene", h("div.zendo-board", buttons), h("div.stack", keys, tally, h("div", clear)), record);
  show(dealt);
  return { element, value, onSteps, save: () => [...pieces], restore };
};

/** How each kind of condition reads: words, and in capitals the fields that stand between them. */
const SENTENCES = {
  at_least: ["at least", "NUMBER", "OF"],
  exactly: ["exactly", "NUMBER", "OF"],
  even: ["an even number of", "OF"],
  more: ["more", "OF", "than", "THAN"],
  every: ["every", "OF", "is", "ARE"],
  related: ["some", "OF", "is", "RELATION", "some", "TO"],
  even_related: ["an even number of", "OF", "are", "RELATION", "some other", "TO"],
  all_equal: ["all", "OF", "have the same", "ATTRIBUTE"],
  all_different: ["all", "OF", "differ in", "ATTRIBUTE"],
  in_line: ["three in a line of", "OF"],
  mirrored: ["the filled cells are mirrored", "AXIS"],
};

const JOINS = { and: "and", or: "or", odd: "odd (an odd number of them hold)" };

/** Conditions one below the other. Each is joined to all that follow it, as in A or (B and C). */
WIDGETS.zendoRule = ({ options: { attributes, kinds, relations, axes, longest }, changed }) => {
  const choices = { number: range(7), relation: relations, attribute: Object.keys(attributes), axis: axes };

  function menu(label, values, onchange = changed, text = (value) => spaced(String(value))) {
    const element = h("select", { "aria-label": label, onchange }, values.map((value) => h("option", text(value))));
    return { element, value: () => values[element.selectedIndex] };
  }

  function filter(label) {
    const menus = Object.entries(attributes).map(([name, values]) => {
      return [name, menu(`${label} ${name}`, [null, ...values], changed, (value) => value ?? `any ${name}`)];
    });
    const value = () => Object.fromEntries(menus.map(([name, one]) => [name, one.value()]).filter(([, chosen]) => chosen));
    return { element: h("span.zendo-filter", menus.map(([, one]) => one.element)), value };
  }

  function condition(number) {
    const sentence = h("div.zendo-line");
    const sign = menu(`${number} sign`, ["true", "false"], changed, (value) => `it is ${value} that`);
    const kind = menu(`${number} kind`, [null, ...kinds], rebuild, (value) => (value ? spaced(value) : "choose a condition"));
    let fields = [];

    function rebuild() {
      fields = [];
      const parts = (SENTENCES[kind.value()] ?? []).map((word) => {
        const name = word.toLowerCase();
        if (word === name) return h("span", word);
        const field = name in choices ? menu(`${number} ${name}`, choices[name]) : filter(`${number} ${name}`);
        if (name === "number") field.element.selectedIndex = 1;
        fields.push([name, field]);
        return field.element;
      });
      fill(sentence, parts);
      changed();
    }

    function value() {
      const atom = { kind: kind.value(), ...Object.fromEntries(fields.map(([name, field]) => [name, field.value()])) };
      return atom.kind && (sign.value() === "true" ? atom : { not: atom });
    }

    return { element: [h("div.zendo-line", sign.element, kind.element), sentence], value };
  }

  function chain(number) {
    const first = condition(number);
    const nested = h("div.zendo-rest", { hidden: true });
    let rest = null;
    const join = menu(`${number} join`, [null, ...Object.keys(JOINS)], rejoin, (value) => JOINS[value] ?? "and / or ...");

    function rejoin() {
      rest = join.value() && (rest ?? chain(number + 1));
      fill(nested, rest?.element).hidden = !rest;
      changed();
    }

    function value() {
      if (!rest) return first.value();
      const [word, head, tail] = [join.value(), first.value(), rest.value()];
      return head && tail && { [word]: [head, ...(tail[word] ?? [tail])] };
    }

    return { element: h("div.zendo-rule.stack", first.element, number < longest && h("div", join.element), nested), value };
  }

  return chain(1);
};
