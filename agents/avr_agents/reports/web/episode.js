// Draws episodes from the views that episodes.py makes. `images` holds the data URIs that a view's numbers refer to.

const percent = (share) => `${100 * share}%`;
const WHOLE = [0, 0, 1, 1];

/** A box, in shares of the first image, as it lies on a picture of `region`. */
function boxOn([x1, y1, x2, y2], kind, [left, top, right, bottom] = WHOLE) {
  const [width, height] = [right - left, bottom - top];
  const box = h(`div.box.${kind}`);
  box.style.inset = [(y1 - top) / height, (right - x2) / width, (bottom - y2) / height, (x1 - left) / width]
    .map(percent)
    .join(" ");
  return box;
}

/** The surroundings of a box, cut from the puzzle's picture by CSS, so that it costs the page no image. */
function cropAround(uri, box, kind) {
  const [x1, y1, x2, y2] = box;
  const side = Math.min(1, Math.max(0.2, 1.5 * (x2 - x1), 1.5 * (y2 - y1)));
  const [left, top] = [x1 + x2, y1 + y2].map((sum) => Math.min(Math.max((sum - side) / 2, 0), 1 - side));
  const image = h("img", { src: uri, alt: "The boxed part of the puzzle" });
  Object.assign(image.style, { width: percent(1 / side), left: percent(-left / side), top: percent(-top / side) });
  const crop = h("div.picture.crop", image, boxOn(box, kind, [left, top, left + side, top + side]));
  image.onload = () => (crop.style.aspectRatio = image.naturalWidth / image.naturalHeight);
  return crop;
}

function answerFigure(title, shown, view, images, kind) {
  let picture = null;
  if (shown?.image !== undefined) picture = h("div.picture.own", h("img", { src: images[shown.image], alt: title }));
  else if (shown?.box) picture = cropAround(images[view.picture], shown.box, kind);
  const lines = shown?.lines ?? ["None was submitted."];
  return h("figure", h("h4", title), picture, h("figcaption", lines.map((line) => h(/^\d+$/.test(line) ? "div.digits" : "div", line))));
}

function answerBesideReference(view, images, kind = "first", title = "Answer") {
  const answer = answerFigure(title, view.answer, view, images, kind);
  return h("div.answers", answer, view.reference && answerFigure("Reference", view.reference, view, images, "truth"));
}

function verdictTag(view) {
  if (view.error) return h("span.tag.verdict.warn", capitalized(view.verdict));
  return view.correct ? h("span.tag.verdict.right", "✓ Right") : h("span.tag.verdict.wrong", "✕ Wrong");
}

function mistakesOf(view) {
  if (!view.mistakes.length) return null;
  const sentences = view.mistakes.every((mistake) => mistake.endsWith("."));
  return h("p.notice.wrong", sentences ? view.mistakes.join(" ") : `Wrong in: ${view.mistakes.join(", ")}.`);
}

/** The true rules. Those that one of `mistakes` breaks are marked. */
function reasonsOf(view, mistakes = []) {
  if (!view.why?.length) return null;
  const items = view.why.map((sentence) => {
    const [, subject, rest] = sentence.match(/^([\w ]{1,24}):( .*)$/) ?? [null, null, sentence];
    const missed = mistakes.includes(subject?.toLowerCase());
    return h(missed ? "li.missed" : "li", subject && h("b", missed && "✕ ", subject, ":"), rest);
  });
  return h("section", h("h4", "Why the reference is right"), h("ul.reasons", items));
}

function traitTags(view) {
  const traits = Object.entries(view.traits).filter(([, groups]) => groups.length);
  return h("div.row", traits.map(([kind, groups]) => h("span.tag", `${kind}: ${groups.join(", ")}`)));
}

const folded = (title, text, open = false) => text && h("details", { open }, h("summary", title), h("pre.well", text));

/** Reasoning is greyed, so that the action stands out. */
function replyText(reply) {
  const end = reply.includes("</think>") ? reply.lastIndexOf("</think>") + "</think>".length : 0;
  return h("pre.well", h("span.thought", reply.slice(0, end) || (reply ? "" : "(an empty reply)")), reply.slice(end));
}

function stepItem(step, place, images) {
  const failed = !["tool", "answer"].includes(step.status);
  const enlarge = (event) => event.currentTarget.classList.toggle("large");
  const image = step.image !== undefined && h("img", { src: images[step.image], alt: `What ${step.action} showed` });
  return h(
    "li.stack",
    h(
      "div.row",
      h("h4", `Step ${place + 1}`),
      step.action && h("span.tag.accent", step.action),
      failed && h("span.tag.warn", step.status),
    ),
    replyText(step.reply),
    step.status !== "answer" && h("p.output", step.text),
    image && h("button.picture", { type: "button", title: "Enlarge", onclick: enlarge }, image),
  );
}

function modelCalls(calls) {
  const items = calls.map((call, place) =>
    h(
      "li.stack",
      h("div.row", h("h4", `Call ${place + 1}`), h("span.tag", call.purpose)),
      folded("What the agent added to the prompt", call.prompt),
      replyText(call.reply),
    ),
  );
  return calls.length > 0 && h("details", h("summary", counted(calls.length, "model call")), h("ol.steps.stack", items));
}

function measures(view) {
  const metrics = view.error ? [] : Object.entries(view.metrics);
  return [
    `Reward ${view.reward.toFixed(3)}`,
    ...metrics.map(([name, value]) => `${view.labels?.[name] ?? name} ${value.toFixed(3)}`),
    view.tokens && counted(view.tokens, "token"),
    view.seconds >= 0.1 && `${view.seconds.toFixed(1)} s`,
  ]
    .filter(Boolean)
    .map((measure) => measure.replace(" ", "\u00a0"))
    .join(" · ");
}

function attemptCard({ run, view, errors = [] }, kind, images) {
  const judged = Object.entries(view.judge ?? {}).map(([name, label]) => `${spaced(name)}: ${label}`);
  return h(
    "article.card.stack.attempt",
    h("header", h("div", h("h3", run.label), h("p.quiet", measures(view))), verdictTag(view)),
    errors.length > 0 && h("div.row", errors.map((name) => h("span.tag.warn", name))),
    answerBesideReference(view, images, kind),
    mistakesOf(view),
    view.steps.length ? h("ol.steps.stack", view.steps.map((step, place) => stepItem(step, place, images))) : null,
    !view.steps.length && h("p.quiet", "The agent gave up before it took a step."),
    modelCalls(view.calls),
    folded("The judge's grades (model-labelled)", judged.join("\n"), true),
    folded("The prompt", [view.prompt ?? run.prompt, view.statement].filter(Boolean).join("\n\n")),
  );
}

function puzzleCard(attempts, images) {
  const { view } = attempts[0];
  const marks = [
    ["truth", view.reference?.box, "reference"],
    // Another environment's boxes are on another picture.
    ...attempts.map(({ run, view: own }, place) => [
      ["first", "second"][place],
      own.picture === view.picture && own.answer?.box,
      run.label,
    ]),
  ].filter(([, box]) => box);
  const figure = view.picture !== undefined && h(
    "figure",
    h("div.picture", h("img", { src: images[view.picture], alt: "The puzzle" }), marks.map(([kind, box]) => boxOn(box, kind))),
    h(
      "figcaption.row.quiet",
      marks.map(([kind, , name]) => h(`span.key.${kind}`, name)),
      !view.saw_picture && "The agent got this puzzle as text, and saw no picture.",
    ),
  );
  const about = h(
    "div.stack",
    view.missing && h("p.notice", view.missing),
    reasonsOf(view, attempts.length === 1 ? view.mistakes : []),
    traitTags(view),
  );
  const header = h("header.row", h("h3", `Puzzle ${view.index}`, view.run > 0 && `, run ${view.run}`), h("code.quiet", view.puzzle_id));
  return h(figure ? "section.card.puzzle" : "section.card.puzzle.bare", header, figure, about);
}

/** One puzzle, then one or two attempts at it: `{run: {label, prompt}, view, errors}`. `extra` stands beside them. */
function episodeCards(attempts, images, extra = []) {
  const cards = attempts.map((attempt, place) => attemptCard(attempt, ["first", "second"][place], images));
  const alone = attempts.length + extra.length === 1;
  return h(alone ? "div.episode.alone" : "div.episode", puzzleCard(attempts, images), h("div.attempts", cards, extra));
}
