// The widget for a panel in `avr-gym play`. The server draws its preview, with the code that draws the puzzles.

function icon(...parts) {
  const make = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  return fill(make("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }), parts.map((part) => make(...part)));
}

function shapeIcon(shape) {
  const corners = { triangle: 3, square: 4, pentagon: 5, hexagon: 6 }[shape];
  if (!corners) return icon(["circle", { cx: 10, cy: 10, r: 8 }]);
  const points = Array.from({ length: corners }, (_, corner) => {
    const angle = (2 * Math.PI * (corner + (corners === 4) / 2)) / corners;
    return [10 + 9 * Math.sin(angle), 10 + 2 * (corners === 3) - 9 * Math.cos(angle)];
  });
  return icon(["polygon", { points: points.join(" ") }]);
}

function layoutIcon(components) {
  const slots = components.flatMap((component) => component.slots);
  return icon(...slots.map(({ x, y, width }) => ["circle", { cx: 20 * x, cy: 20 * y, r: 8.4 * width }]));
}

function swatch(level, grey) {
  return h("span.swatch", { style: `background: rgb(${grey} ${grey} ${grey}); color: ${grey > 120 ? "#000" : "#fff"}` }, level);
}

function componentEditor(component, greys, changed) {
  const faces = { shape: shapeIcon, size: String, color: (level) => swatch(level, greys[level]) };
  const looks = () => ({ shape: "circle", size: 0.7, color: 0 });
  const objects = component.slots.map(({ position }, place) => ({ position, filled: place === 0, looks: looks() }));
  const filled = () => objects.filter((object) => object.filled);
  let only = null;
  const edited = () => (only ? [only] : objects);

  const scope = h("div");
  const attributes = Object.entries(faces).filter(([name]) => component[name].length > 1);
  const rows = attributes.map(([name, face]) => {
    const choose = (value) => edited().forEach((object) => (object.looks[name] = value));
    return keyField(name, component[name], { face, kind: `${name}s`, onPick: (value) => (choose(value), refresh()) });
  });

  function refresh() {
    const shown = edited().filter((object) => object.filled);
    attributes.forEach(([name], row) => {
      const values = new Set(shown.map((object) => object.looks[name]));
      rows[row].select(values.size === 1 ? [...values] : []);
    });
    changed();
  }

  function refreshScope() {
    const pick = (value) => ((only = objects.find(({ position }) => position === value) ?? null), refresh());
    const field = keyField("edit", ["all", ...filled().map(({ position }) => position)], { onPick: pick });
    only = null;
    field.select(["all"]);
    fill(scope, field);
    scope.hidden = filled().length < 2;
  }

  const toggle = (position, on) => {
    objects.find((object) => object.position === position).filled = on;
    refreshScope();
    refresh();
  };
  const positions = objects.map(({ position }) => position);
  const slots = objects.length > 1 && keyField("slots", positions, { type: "checkbox", kind: "slots", onPick: toggle });

  function restore(saved) {
    saved.forEach((object, place) => Object.assign(objects[place], object));
    if (slots) slots.select(filled().map(({ position }) => position));
    refreshScope();
  }

  restore([]);
  return {
    element: h("section.component.stack", component.name && h("h3", component.name), slots, scope, rows),
    objects: () => filled().map(({ position, looks }) => ({ position, ...looks })),
    refresh,
    save: () => objects,
    restore,
  };
}

/** It starts with no layout chosen: telling the layout is part of the puzzle. */
WIDGETS.panel = ({ options: { layouts, greys }, changed }) => {
  const parts = h("div.stack");
  let layout = null;
  let editors = [];
  const value = () => layout && { config_type: layout, objects: editors.flatMap((editor) => editor.objects()) };

  function chooseLayout(name, saved = []) {
    layout = name;
    editors = layouts[name].map((component) => componentEditor(component, greys, changed));
    fill(parts, hint(`This layout is "${spaced(name)}".`), editors.map((editor) => editor.element));
    editors.forEach((editor, place) => (editor.restore(saved[place] ?? []), editor.refresh()));
  }

  function restore([name, saved]) {
    if (!name) return;
    chooser.select([name]);
    chooseLayout(name, saved);
  }

  const face = (name) => layoutIcon(layouts[name]);
  const chooser = keyField("layout", Object.keys(layouts), { face, kind: "layouts", onPick: (name) => chooseLayout(name) });
  fill(parts, h("p.quiet", "Describe the panel that belongs at the question mark. Begin with its layout. Angles never count."));
  const sketch = () => value() ?? { config_type: Object.keys(layouts)[0], objects: [] };
  const save = () => [layout, editors.map((editor) => editor.save())];
  return { element: h("div.composer.stack", chooser, parts), value, sketch, save, restore };
};
