// Shows the server's state of the episode, and sends the person's actions. The server keeps all the rules.

const stage = new Stage(find("#stage"));
const submitButton = h("button.primary", { id: "submit" }, "Submit");
let state = null;
let form = null;
let tools = [];
let previewed = "";

async function request(route, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let answer;
  try {
    answer = await (await fetch(route, body ? post : {})).json();
  } catch {
    answer = { error: "The server does not answer. Start avr-gym play again: the finished puzzles are saved." };
  }
  if (answer.error || route !== "preview") Object.assign(find("#problem"), { hidden: !answer.error, textContent: answer.error });
  return answer.error ? null : answer;
}

async function send(route, body) {
  const next = await request(route, body && { turn: state.turn, ...body });
  if (!next || next.turn === state?.turn) return;
  const fresh = next.index !== state?.index;
  state = next;
  if (fresh && !state.finished) startPuzzle();
  render();
  // The button that was pressed may be gone or disabled now, and on a phone the picture is out of sight.
  if (body && !state.verdict) stage.element.focus();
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

  function call(event) {
    event.preventDefault();
    send("act", { action: { name, arguments: values() } });
  }

  const button = h("button", { id: `tool-${name}`, title: help });
  const panel = inputs.element.length > 0 && h("form.stack.tool", { onsubmit: call }, hint(help), inputs.element, h("div", button));
  if (!panel) Object.assign(button, { type: "button", onclick: call });
  return { name, takesDraft, values, button, panel, onSteps: inputs.onSteps };
}

function startPuzzle() {
  const takesBox = state.tools.some(({ fields }) => fields.some((field) => field.widget === "box"));
  stage.clear(takesBox);
  form = formOf(state.form, changed, stage);
  tools = state.tools.map(toolControls);
  const buttons = (drafts) => tools.filter((tool) => !tool.panel && tool.takesDraft === drafts).map((tool) => tool.button);
  fill(find("#fields"), form.element);
  fill(find("#answer-buttons"), buttons(true), submitButton);
  fill(find("#tool-buttons"), buttons(false));
  fill(find("#tool-panels"), tools.map((tool) => tool.panel));
  fill(find("#prompt"), state.prompt);
  find("#hint").hidden = !takesBox;
  scrollTo(0, 0);
}

/** A widget may call this while it is being built, so the work waits until all of them are. */
function changed() {
  queueMicrotask(() => state.finished || (renderButtons(), renderPreview()));
}

/** A tool is not offered on the last step, where calling it would end the episode with no answer. */
function renderButtons() {
  for (const { name, values, button } of tools) {
    const left = state.calls_left[name];
    fill(button, name[0].toUpperCase() + spaced(name.slice(1)), h("small", `${left} left`));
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

function renderViews() {
  const pictured = state.steps.filter((step) => step.image !== undefined);
  const views = [{ action: "puzzle", image: state.picture }, ...pictured];
  const open = (place) => {
    stage.show(state.images[views[place].image], views[place].region);
    buttons.forEach((button, other) => (button.ariaPressed = other === place));
  };
  const buttons = views.map(({ action, image }, place) =>
    h("button", { type: "button", onclick: () => open(place) }, h("img", { src: state.images[image], alt: "" }), action),
  );
  fill(find("#views"), buttons);
  open(state.verdict ? 0 : pictured.length);
}

function renderVerdict(view) {
  const last = state.played >= data.episodes;
  const next = h("button.primary", { id: "next", onclick: () => send("next", {}) }, last ? "See the result" : "Next puzzle");
  fill(
    find("#verdict"),
    h("div.row.between", h("div.row", verdictTag(view), h("span.quiet", `Reward ${view.reward.toFixed(2)}`)), next),
    answerBesideReference(view, state.images, "first", "Your answer"),
    mistakesOf(view),
    reasonsOf(view, view.mistakes),
  );
  next.focus();
}

function renderFinished({ accuracy, interval }) {
  fill(
    find("#finished"),
    h("h2", `${state.right} of ${counted(state.played, "puzzle")} right`),
    h("div", h("p.score", accuracy), h("p.quiet", `95% interval: ${interval}`)),
    h("p", "The run is saved in ", h("code", data.folder), ". To see it beside other runs:"),
    h("pre.well", data.report),
    h("p.quiet", "Stop the server with Ctrl-C. Start it again with a larger --episodes to go on."),
  );
}

function render() {
  const { finished, verdict, picture, steps } = state;
  const position = finished ? "Finished" : `Puzzle ${state.index + 1} of ${data.episodes}`;
  const tally = state.played ? [`${state.right} of ${state.played} right`] : [];
  fill(find("#score"), [position, ...tally, data.agent].join(" · "));
  find("#progress i").style.width = percent(state.played / data.episodes);
  find("#table").hidden = Boolean(finished);
  find("#finished").hidden = !finished;
  if (finished) return renderFinished(finished);

  find("#answer").hidden = Boolean(verdict);
  find("#typing").hidden = Boolean(verdict) || !data.takes_text;
  find("#tools").hidden = Boolean(verdict) || tools.every((tool) => tool.takesDraft);
  find("#verdict").hidden = !verdict;
  fill(find("#statement"), state.statement).hidden = !state.statement;
  fill(find("#steps-left"), `${counted(state.steps_left, "step")} left`);
  fill(find("#output"), !verdict && steps.at(-1)?.text).classList.toggle("warn", steps.at(-1)?.status !== "tool");
  stage.element.hidden = picture === null;
  stage.element.classList.toggle("still", Boolean(verdict));
  if (verdict) stage.marks = new Map([[verdict.reference.box, "truth"], [verdict.answer?.box, "first"]].entries());
  if (picture !== null) renderViews();
  for (const { onSteps } of [form, ...tools]) onSteps(steps);
  changed();
  if (verdict) renderVerdict(verdict);
}

stage.onBox = changed;
stage.image.onload = () => {
  const { naturalWidth: width, naturalHeight: height } = stage.image;
  find("#table").style.cssText = `--aspect: ${width / height}; --most: ${width < 400 ? 672 : Math.min(width, 672)}px`;
};
find("#answer").onsubmit = (event) => {
  event.preventDefault();
  if (form.value()) send("act", { action: { name: "submit", arguments: form.value() } });
};
find("#typed").onsubmit = (event) => {
  event.preventDefault();
  send("act", { action: event.target.reply.value }).then(() => event.target.reset());
};
addEventListener("keydown", (event) => {
  if (event.target.closest(".tool")) return;
  if (/^\d$/.test(event.key) && isShortcut(event) && !find("#answer").hidden) form?.onDigit(Number(event.key));
});
send("state");
