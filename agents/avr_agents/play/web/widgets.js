// The widgets of the shared kinds of answer, and the form that is made of them. docs/answers.md has their contract.

let keyGroups = 0;

/** Radio buttons or checkboxes that look like keys. `select(values)` on the result sets which are on. */
function keyField(title, values, { type = "radio", face = String, kind = "plain", onPick, captioned = true }) {
  const name = `keys-${keyGroups++}`;
  const inputs = values.map((value) =>
    h("input", { type, name, "aria-label": `${title} ${value}`, onchange: (event) => onPick(value, event.target.checked) }),
  );
  const labels = values.map((value, place) => h("label", { title: spaced(String(value)) }, face(value), inputs[place]));
  const keys = h(`div.keys.${kind}`, { role: type === "radio" ? "radiogroup" : "group", "aria-label": title }, labels);
  if (kind === "slots") arrangeInSquare(keys, inputs);
  const field = captioned ? h("div.field", h("span", capitalized(title)), keys) : keys;
  field.select = (chosen) => inputs.forEach((input, place) => (input.checked = chosen.includes(values[place])));
  return field;
}

/** The arrows move as the keys lie: up and down by a row. A radio button is picked on the way, as browsers do. */
function arrangeInSquare(keys, inputs) {
  const side = Math.ceil(Math.sqrt(inputs.length));
  keys.style.setProperty("--columns", side);
  keys.onkeydown = (event) => {
    if (!ARROWS[event.key] || !isShortcut(event)) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    const next = inputs[inputs.indexOf(event.target) + across + down * side];
    next?.focus();
    if (next?.type === "radio") next.click();
  };
}

const hint = (text) => text && h("p.quiet", text);
const forKeys = (text) => h("span.keyboard", ` ${text}`);
const range = (count, first = 0) => Array.from({ length: count }, (_, place) => first + place);

const WIDGETS = {};

WIDGETS.choice = ({ options: { count, first, places, items, hint: words }, title, changed, stage }) => {
  let picked = null;
  const values = range(count, first);
  const square = count > 10 && Number.isInteger(Math.sqrt(count));
  const keys = keyField(title, values, { kind: square ? "slots" : "wide", onPick: pick, captioned: false });

  function pick(value) {
    picked = value;
    keys.select([value]);
    stage.mark(keys, places[value - first]);
    changed();
  }

  /** `items` are [x, y, value] of things that need not keep within their places. The nearest one is meant. */
  function tapped(x, y) {
    const distance = ([across, down]) => Math.hypot(across - x, down - y);
    if (items) return pick(items.reduce((best, item) => (distance(item) < distance(best) ? item : best))[2]);
    const place = places.findIndex(([x1, y1, x2, y2]) => x >= x1 && x <= x2 && y >= y1 && y <= y2);
    if (place >= 0) pick(first + place);
  }

  function onDigit(digit) {
    if (values.at(-1) > 9 || !values.includes(digit)) return;
    pick(digit);
    keys.querySelector(":checked").focus();
  }

  if (places.length) stage.onTap(tapped);
  return { element: [hint(words), keys], value: () => picked, onDigit, submitsOnEnter: true };
};

/** Of several boxes, a drag on the picture sets the one that was in focus last. */
WIDGETS.box = ({ changed, stage }) => {
  let box = null;
  const corners = ["x1", "y1", "x2", "y2"].map((name, side) =>
    h("input", { type: "number", min: 0, max: data.extent[side % 2], placeholder: name, "aria-label": name, oninput: typed }),
  );
  const element = h("div.corners", corners);

  function typed() {
    const complete = corners.every((input) => input.value !== "");
    box = complete ? corners.map((input, side) => input.value / data.extent[side % 2]) : null;
    hold();
    changed();
  }

  function dragged() {
    box = stage.box;
    corners.forEach((input, side) => (input.value = inUnits(box)?.[side] ?? ""));
  }

  const hold = () => stage.hold(dragged, box);
  const words = stage.holder ? "Click here first, then drag on the picture." : "Drag a tight box on the picture.";
  element.addEventListener("focusin", hold);
  if (!stage.holder) hold();
  return { element: [hint(words), element], value: () => inUnits(box) };
};

WIDGETS.labels = ({ options: { names, noun, hint: words, can_be_empty: canBeEmpty }, changed }) => {
  const ticked = new Set();
  const onPick = (name, on) => (on ? ticked.add(name) : ticked.delete(name), changed());
  const draft = () => names.filter((name) => ticked.has(name));
  return {
    element: [hint(words), keyField(noun, names, { type: "checkbox", kind: "wide", onPick, captioned: false })],
    value: () => (ticked.size || canBeEmpty ? draft() : null),
    draft,
  };
};

/** Y and N answer the item in focus, and go on to the next. */
WIDGETS.flags = ({ options: { count, captions = range(count, 1), hint: words }, changed }) => {
  const flags = Array(count).fill(null);
  const rows = range(count).map((item) => {
    const onPick = (word) => ((flags[item] = word === "yes"), changed());
    const row = keyField(String(captions[item]), ["yes", "no"], { onPick });
    row.onkeydown = (event) => {
      const place = ["y", "n"].indexOf(event.key.toLowerCase());
      if (place < 0 || !isShortcut(event)) return;
      row.querySelectorAll("input")[place].click();
      rows[item + 1]?.querySelector("input").focus();
    };
    return row;
  });
  return { element: [h("p.quiet", words, forKeys("The keys Y and N answer and move on.")), h("div.flags", rows)], value: () => (flags.includes(null) ? null : [...flags]) };
};

/** Whole numbers: by name if there are `names`, and else a list. At least `least` must be filled in. */
WIDGETS.integers = ({ options: { low, high, length, names, least, captions = names ?? range(length, 1) }, title, changed }) => {
  const inputs = captions.map((caption) =>
    h("input", { type: "number", min: low, max: high, inputMode: low < 0 ? "" : "numeric", "aria-label": `${title} ${caption}`, oninput: changed }),
  );

  function value() {
    const given = captions.map((caption, place) => [caption, inputs[place].valueAsNumber]).filter(([, n]) => !isNaN(n));
    if (given.length < Math.min(least, inputs.length) || inputs.some((input) => !input.validity.valid)) return null;
    if (names) return Object.fromEntries(given);
    const hasGap = given.some(([caption], place) => caption !== captions[place]);
    return hasGap ? null : given.map(([, n]) => n);
  }

  const fields = inputs.map((input, place) => h("label", h("span.quiet", captions[place]), input));
  return { element: [hint(`From ${low} to ${high}.`), h("div.integers", fields)], value };
};

/** For a field whose kind has no widget: the input that suits its JSON schema, or else JSON. */
WIDGETS.typed = ({ options: { schema }, title, changed }) => {
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  if (choices) {
    let picked = null;
    const onPick = (value) => ((picked = value), changed());
    return { element: keyField(title, choices, { kind: "wide", onPick, captioned: false }), value: () => picked };
  }
  const common = { "aria-label": title, oninput: changed };
  if (["integer", "number"].includes(schema.type)) {
    const step = schema.type === "integer" ? 1 : "any";
    const input = h("input.typed", { type: "number", step, min: schema.minimum ?? "", max: schema.maximum ?? "", ...common });
    return { element: input, value: () => (input.value !== "" && input.validity.valid ? input.valueAsNumber : null) };
  }
  if (schema.type === "string") {
    const input = h("input.typed", { type: "text", ...common });
    return { element: input, value: () => input.value || null };
  }
  const area = h("textarea", { rows: 2, placeholder: "JSON", ...common });

  function value() {
    try {
      area.setCustomValidity("");
      return JSON.parse(area.value.trim() || "null");
    } catch {
      area.setCustomValidity("This is not JSON.");
      return null;
    }
  }

  return { element: area, value };
};

const controlsIn = (element) => [...element.querySelectorAll("input, select, textarea")];
const contentOf = (control) => (["radio", "checkbox"].includes(control.type) ? "checked" : "value");

/** Enter what was saved as a person would, one control after the other, since one may bring up the next. */
function restoreControls(element, saved) {
  saved.forEach((content, place) => {
    const control = controlsIn(element)[place];
    if (!control || control[contentOf(control)] === content) return;
    control[contentOf(control)] = content;
    if (control.type === "radio" && !content) return;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  });
}

/** The widgets of an answer or of a tool's arguments. `value()` is null until every required field has one. */
function formOf(fields, changed, stage) {
  const parts = fields.map((field) => {
    const title = spaced(field.widget === "box" ? field.name.replace(/^bbox$/, "box") : field.name) || "answer";
    const widget = WIDGETS[field.widget]({ options: field.options, title, changed, stage });
    const captioned = field.name && (fields.length > 1 || field.widget === "typed");
    const help = field.widget === "typed" && field.help;
    const caption = captioned && h("h3", title, !field.required && h("span.quiet", " (optional)"));
    const element = h("div.stack.part", { role: "group", "data-field": field.name }, caption, hint(help), widget.element);
    return { ...field, widget, element };
  });

  function gather(method) {
    const values = parts.map(({ widget }) => (widget[method] ?? widget.value)() ?? null);
    if (parts.some(({ required }, place) => required && values[place] === null)) return null;
    const entries = parts.map(({ name }, place) => values[place] !== null && (name ? { [name]: values[place] } : values[place]));
    return Object.assign({}, ...entries);
  }

  function onDigit(digit) {
    const listening = parts.filter(({ widget }) => widget.onDigit);
    (listening.find(({ element }) => element.contains(document.activeElement)) ?? listening[0])?.widget.onDigit(digit);
  }

  return {
    element: parts.map((part) => part.element),
    value: () => gather("value"),
    draft: () => (parts.some(({ widget }) => widget.value() !== null) ? gather("draft") : null),
    sketch: () => gather("sketch"),
    onDigit,
    onSteps: (steps) => parts.forEach(({ widget }) => widget.onSteps?.(steps)),
    submitsOnEnter: parts.length === 1 && Boolean(parts[0].widget.submitsOnEnter),
    save: () => parts.map(({ widget, element }) => widget.save?.() ?? controlsIn(element).map((one) => one[contentOf(one)])),
    restore: (saved) =>
      parts.forEach(({ widget, element }, place) => (widget.restore ? widget.restore(saved[place]) : restoreControls(element, saved[place]))),
  };
}
