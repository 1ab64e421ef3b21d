// The pages that show no puzzle: those of a study, the pause after an answer, and the end.

const plainText = (words) => words.trim() && h("p.text", words.trim());
const mainButton = (id, caption, onclick) => h("button.primary.sends", { id, onclick }, caption);
const passButton = (id, caption) => mainButton(id, caption, () => send("pass", { page: state.part }));

function nextButton() {
  const last = state.index + 1 === state.total;
  return mainButton("next", last ? (data.study ? "Continue" : "See the result") : "Next puzzle", () => send("next", {}));
}

/** Only the way to the next puzzle takes the focus, so that no stray key gives consent. */
function showSheet(content) {
  const sheet = fill(find("#sheet"), content);
  scrollTo(0, 0);
  (sheet.querySelector("#next") ?? sheet).focus({ preventScroll: true });
}

function sheetFor(state) {
  if (state.finished) return resultSheet(state);
  return (state.over ? pauseSheet : STUDY_SHEETS[state.part])(state);
}

function resultSheet({ finished: { accuracy, interval }, right, played }) {
  return [
    h("h2", `${right} of ${counted(played, "puzzle")} right`),
    h("div", h("p.score", accuracy), h("p.quiet", `95% interval: ${interval}`)),
    h("p", "The run is saved in ", h("code", data.folder), ". To see it beside other runs:"),
    h("pre.well", data.report),
    h("p.quiet", "Stop the server with Ctrl-C. Start it again with a larger --episodes to go on."),
  ];
}

function pauseSheet({ over, index, total }) {
  const left = total - index - 1;
  return [
    h("h2", over === "here" ? "Your answer is saved" : "This puzzle is over"),
    over !== "here" && h("p", "It has been answered, perhaps in another tab or browser."),
    h("p", left ? `${counted(left, "puzzle")} to go. If you need a break, take it here.` : "That was the last puzzle."),
    h("div", nextButton()),
  ];
}

/** Declining sends nothing, so the server cannot tell it from a link that was never used. */
function declinedSheet() {
  const back = h("button.sends", { onclick: render }, "Back to the consent text");
  return [h("h2", "You are not taking part"), h("p", "Nothing about you has been stored. You can close this page."), h("div", back)];
}

function questionField({ text, choices, required }, place, longest) {
  const name = `question-${place}`;
  const choice = (value, caption) => h("label", h("input", { type: "radio", name, value, required }), caption);
  const inputs = choices.length
    ? [choices.map((value) => choice(value, value)), !required && choice("", "I would rather not say")]
    : h("input", { type: "text", name, required, maxLength: longest, autocomplete: "off", "aria-label": text });
  return h("fieldset.stack", h("legend", text, !required && h("span.quiet", " (optional)")), inputs);
}

const STUDY_SHEETS = {
  consent: ({ text }) => [
    h("h2", "Before you take part"),
    plainText(text),
    h("div.row", passButton("agree", "I agree to take part"), h("button.sends", { id: "decline", onclick: () => showSheet(declinedSheet()) }, "I do not agree")),
  ],

  questions({ questions, longest }) {
    function onsubmit(event) {
      event.preventDefault();
      const given = new FormData(event.target);
      const answers = Object.fromEntries(questions.map(({ name }, place) => [name, given.get(`question-${place}`)]));
      send("pass", { page: "questions", answers });
    }
    const fields = questions.map((question, place) => questionField(question, place, longest));
    return [h("h2", "A few questions"), h("form.stack", { onsubmit, onkeydown: guardEnter }, fields, h("div", mainButton("continue", "Continue", null)))];
  },

  briefing: ({ text, practice, episodes }) => [
    h("h2", "How it works"),
    plainText(text),
    h("p", `You begin with ${counted(practice, "puzzle")} for practice, where you see the solution and nothing counts. The study itself has ${counted(episodes, "puzzle")}.`),
    h("div", passButton("practise", "Start the practice")),
  ],

  start: ({ text, practice, episodes, feedback }) => [
    h("h2", practice ? "The practice is over" : "How it works"),
    plainText(text),
    h("p", `The study has ${counted(episodes, "puzzle")}. Each answer is final, and you are ${feedback ? "" : "not "}told whether it was right.`),
    h("p", "The time that you take for each puzzle is recorded, so take any breaks between puzzles. Your link always brings you back to where you were."),
    h("div", passButton("start", "Start")),
  ],

  closing: ({ text }) => [h("h2", "Thank you"), h("p", "You have finished, and all your answers are saved."), plainText(text)],
};
