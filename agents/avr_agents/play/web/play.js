// Shows the server's state of the episode, and sends the person's actions. The server keeps all the rules.

const stage = new Stage(find("#stage"));
const submitButton = h("button.primary.sends", { id: "submit" }, "Submit");
let state = null;
let form = null;
let tools = [];
let previewed = "";
let waiting = false;
let rulesShown = null;
let viewShown = 0;

/** The tab's name and its draft outlast a reload, and go with the tab. A browser may refuse to store them. */
const kept = {
  read() {
    try {
      return JSON.parse(sessionStorage.getItem("avr-gym")) ?? {};
    } catch {
      return {};
    }
  },
  write(draft) {
    try {
      sessionStorage.setItem("avr-gym", JSON.stringify({ tab, ...draft }));
    } catch {}
  },
};
const tab = kept.read().tab ?? crypto.getRandomValues(new Uint32Array(4)).join("-");

function say(selector, text) {
  fill(find(selector), text).hidden = !text;
}

async function request(route, body) {
  const headers = { "Content-Type": "application/json", Tab: tab, "Study-Link": location.hash.match(/\w+/)?.[0] ?? "" };
  try {
    return await (await fetch(route, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) })).json();
  } catch {
    const advice = data.study ? "Please try again in a moment" : "Start avr-gym play again";
    return { error: `The server does not answer. ${advice}: all that you sent before is saved.` };
  }
}

/** One request at a time. Returns whether the server took it. */
async function send(route, body) {
  if (waiting) return false;
  waiting = true;
  const [before, next] = [state, await request(route, body && { turn: state.turn, ...body })];
  waiting = false;
  say("#problem", next.error);
  if (next.error) return false;
  state = next;
  say("#stale", state.stale && (state.puzzle === before.puzzle && !state.over ? MOVED_ON : ALREADY_OVER));
  if (state.form && (state.puzzle !== before?.puzzle || !before.form)) startPuzzle();
  render();
  if (body && state.form && !state.verdict) showOutcome();
  return !state.stale;
}

const MOVED_ON = "This puzzle had already moved on, perhaps in another tab. Your last action was not taken; this is where it stands.";
const ALREADY_OVER = "That puzzle was already over, perhaps in another tab. Only the first answer counts.";

/** The button that was pressed may be gone or disabled now, and on a phone the picture is out of sight. */
function showOutcome() {
  const step = state.steps.at(-1);
  stage.element.focus({ preventScroll: true });
  if (step?.image !== undefined) stage.element.scrollIntoView({ block: "nearest" });
  if (step) find("#output").scrollIntoView({ block: step.status === "tool" ? "nearest" : "center" });
}

/** Enter in a field would send a half-made answer. It sends on a button, and where one choice is the whole answer. */
function guardEnter(event, submitsOnEnter = false) {
  if (event.key === "Enter" && event.target.matches("input, select") && !submitsOnEnter) event.preventDefault();
}

/** A tool's button, and the widgets of its arguments. Its first box is the one that is dragged on the picture. */
function toolControls({ name, help, fields, takes_draft: takesDraft }) {
  const boxed = fields.find((field) => field.widget === "box");
  const inputs = formOf(fields.filter((field) => field !== boxed), changed, stage);

  function values() {
    if (takesDraft) return form.draft() && { draft: form.draft() };
    const box = boxed && inUnits(stage.box);
    return inputs.value() && (box || !boxed?.required) ? { ...inputs.value(), ...(box && { [boxed.name]: box }) } : null;
  }

  /** A region that was looked at must stay behind neither as the answer's box nor on the picture of another tool. */
  async function call(event) {
    event.preventDefault();
    const isSpent = stage.holder ? boxed : !boxed;
    if ((await send("act", { action: { name, arguments: values() } })) && isSpent) stage.setBox(null);
  }

  const button = h("button.sends", { id: `tool-${name}`, title: help });
  const panel = inputs.element.length > 0 && h("form.stack.tool", { onsubmit: call, onkeydown: guardEnter }, hint(help), inputs.element, h("div", button));
  if (!panel) Object.assign(button, { type: "button", onclick: call });
  return { name, help, takesDraft, values, button, panel, inputs };
}

/** Each line is a paragraph or an item of a list. The rules open by themselves only when they are new. */
function renderRules() {
  const blocks = state.rules.match(/(^- .*\n?)+|.+/gm) ?? [];
  const items = (block) => block.trim().split("\n").map((line) => h("li", line.slice(2)));
  fill(find("#rules div"), blocks.map((block) => (block.startsWith("- ") ? h("ul", items(block)) : h("p", block))));
  find("#rules").open = state.rules !== rulesShown;
  rulesShown = state.rules;
}

function startPuzzle() {
  const takesBox = state.tools.some(({ fields }) => fields.some((field) => field.widget === "box"));
  stage.clear(takesBox);
  viewShown = 0;
  form = formOf(state.form, changed, stage);
  tools = state.tools.map(toolControls);
  const drafting = tools.find((tool) => tool.takesDraft);
  const simple = tools.filter((tool) => !tool.panel && !tool.takesDraft);
  fill(find("#fields"), form.element);
  fill(find("#answer-buttons"), drafting?.button, submitButton);
  fill(find("#tool-buttons"), simple.map((tool) => [tool.button, hint(tool.help)]));
  fill(find("#tool-panels"), tools.map((tool) => tool.panel));
  fill(find("#prompt"), state.prompt);
  find("#hint").hidden = !takesBox;
  find("#box-hint").hidden = !stage.holder;
  say("#draft-hint", drafting && `${capitalized(drafting.name)} is beside Submit. ${drafting.help}`);
  renderRules();
  const draft = kept.read();
  if (draft.puzzle === state.puzzle) {
    forms().forEach((one, place) => (one.onSteps(state.steps), one.restore(draft.forms[place])));
    if (!stage.holder) stage.box = draft.region;
  }
  scrollTo(0, 0);
}

const forms = () => [form, ...tools.map((tool) => tool.inputs)];

/** A widget may call this while it is being built, so the work waits until all of them are. */
function changed() {
  queueMicrotask(() => {
    if (!state.form) return;
    renderButtons();
    renderPreview();
    kept.write({ puzzle: state.puzzle, forms: forms().map((one) => one.save()), region: stage.box });
  });
}

/** A tool is not offered on the last step, where calling it would end the episode with no answer. */
function renderButtons() {
  for (const { name, values, button } of tools) {
    const left = state.calls_left[name];
    fill(button, capitalized(spaced(name)), h("small", `${left} left`));
    button.disabled = !(values() && left > 0 && state.steps_left > 1 && !state.verdict);
  }
  submitButton.disabled = !form.value();
}

async function renderPreview() {
  const answer = form.sketch();
  const asked = JSON.stringify(answer);
  if (asked === previewed) return;
  previewed = asked;
  const drawn = answer && (await request("preview", answer));
  if (asked !== previewed) return;
  if (drawn?.image) find("#preview").src = drawn.image;
  find("#entry figure").hidden = !drawn?.image;
}

function showOutput(step) {
  fill(find("#output"), !state.verdict && step?.words).classList.toggle("warn", step?.status !== "tool");
}

function renderViews() {
  const pictured = state.steps.filter((step) => step.image !== undefined);
  const views = [{ action: "puzzle", image: state.picture }, ...pictured];
  const open = (place) => {
    stage.show(state.images[views[place].image], views[place].region);
    viewShown = place;
    showOutput(views[place]);
    buttons.forEach((button, other) => (button.ariaPressed = other === place));
  };
  const buttons = views.map(({ action, image }, place) =>
    h("button", { type: "button", onclick: () => open(place) }, h("img", { src: state.images[image], alt: "" }), action),
  );
  fill(find("#views"), buttons);
  open(state.verdict ? 0 : state.steps.at(-1)?.image === undefined ? viewShown : pictured.length);
}

/** A box is shown on the picture, so its numbers are left out. */
function answerFor(title, view, shown, kind) {
  const lines = shown?.lines.filter((line) => !(shown.box && /\[[\d., ]+\]$/.test(line)));
  return answerFigure(title, shown && { ...shown, lines }, view, state.images, kind);
}

function renderVerdict(view) {
  const next = nextButton();
  const reasons = view.why.map((sentence) => {
    const [, subject, rest] = sentence.match(/^([\w ]{1,24}:)( .*)$/) ?? [null, null, sentence];
    return h("li", subject && h("b", subject), rest);
  });
  fill(
    find("#verdict"),
    h("div.row.between", h("div.row", verdictTag(view), !data.study && h("span.quiet", `Reward ${view.reward.toFixed(2)}`)), next),
    h("div.answers", answerFor("Your answer", view, view.answer, "first"), answerFor("A right answer", view, view.reference, "truth")),
    view.mistakes.length > 0 && h("p.notice.wrong", view.mistakes.join(" ")),
    reasons.length > 0 && h("section", h("h4", "Why"), h("ul.reasons", reasons)),
  );
  next.focus({ preventScroll: true });
  find("#verdict").scrollIntoView({ block: "nearest" });
}

function renderHeading() {
  const { index, total, part, played, right } = state;
  const position = state.puzzle ? `${part === "practice" ? "Practice" : "Puzzle"} ${index + 1} of ${total}` : state.finished && "Finished";
  fill(find("#score"), [position, played && `${right} of ${played} right`, data.agent].filter(Boolean).join(" · "));
  const done = state.puzzle ? (index + Boolean(state.over)) / total : Number(Boolean(state.finished) || part === "closing");
  find("#progress i").style.width = percent(done);
}

function render() {
  const { verdict, picture, steps } = state;
  renderHeading();
  find("#table").hidden = !state.form;
  fill(find("#sheet")).hidden = Boolean(state.form);
  fill(find("#verdict")).hidden = !verdict;
  if (!state.form) return showSheet(sheetFor(state));

  find("#answer").hidden = Boolean(verdict);
  find("#typing").hidden = Boolean(verdict) || !data.takes_text;
  find("#tools").hidden = Boolean(verdict) || !tools.length;
  say("#statement", state.statement);
  fill(find("#steps-left"), `${counted(state.steps_left, "step")} left, the last for your answer`);
  stage.element.hidden = picture === null;
  stage.element.classList.toggle("still", Boolean(verdict));
  if (verdict) stage.marks = new Map([[verdict.reference.box, "truth"], [verdict.answer?.box, "first"]].entries());
  if (picture !== null) renderViews();
  showOutput(steps.at(-1));
  for (const { onSteps } of forms()) onSteps(steps);
  changed();
  if (verdict) renderVerdict(verdict);
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** An agent gets every pixel, so a person must be able to see them all without spending a call. */
function offerFullSize() {
  find("#enlarge").hidden = stage.image.naturalWidth <= 1.1 * stage.element.clientWidth;
}

stage.onBox = changed;
stage.image.onload = () => {
  const { naturalWidth: width, naturalHeight: height } = stage.image;
  find("#table").style.cssText = `--aspect: ${width / height}; --most: ${width < 400 ? 672 : Math.min(width, 672)}px`;
  offerFullSize();
};
addEventListener("resize", offerFullSize);
find("#enlarge").onclick = () => {
  find("#full-size img").src = stage.image.src;
  find("#full-size").showModal();
};
find("#answer").onsubmit = (event) => {
  event.preventDefault();
  if (form.value()) send("act", { action: { name: "submit", arguments: form.value() } });
};
find("#answer").onkeydown = (event) => guardEnter(event, form.submitsOnEnter);
find("#typed").onsubmit = (event) => {
  event.preventDefault();
  send("act", { action: event.target.reply.value }).then((taken) => taken && event.target.reset());
};
addEventListener("keydown", (event) => {
  if (event.target.closest(".tool, dialog")) return;
  if (/^\d$/.test(event.key) && isShortcut(event) && state?.form && !state.verdict) form.onDigit(Number(event.key));
});
// The second half of a double click, or a key that is held, would spend another call or press the next page's button.
addEventListener("click", (event) => event.detail > 1 && event.target.closest(".sends") && swallow(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea") && swallow(event), true);
addEventListener("hashchange", () => location.reload());
send("state");
