// The viewer's filters. An episode is named by its run and its row in that run's lists (see viewer.py).

const DISAGREE = "disagree";
const traitKey = (kind) => `by-${kind}`;

// A mark has a bit for each outcome, and then for each error type of its run. The operator & would keep only 32 bits.
const hasBit = (run, row, bit) => Math.floor(data.runs[run].marks[row] / 2 ** bit) % 2 === 1;
const outcomeOf = (run, row) => data.outcomes.findIndex((_, bit) => hasBit(run, row, bit));
const errorsOf = (run, row) => data.runs[run].errors.filter((_, error) => hasBit(run, row, data.outcomes.length + error));
const errorsOn = (board) => [...new Set(runsOn(board).flatMap((run) => data.runs[run].errors))];
const labelsOn = (board) => [...new Set(runsOn(board).flatMap((run) => Object.keys(data.runs[run].lowers)))];
const repeatOf = (run, row) => data.runs[run].repeat?.[row] ?? 0;
const traits = data.traits.map((ofBoard) => ofBoard.map(([kind, group, puzzles]) => ({ kind, group, puzzles: new Set(puzzles) })));

const rowsByPuzzle = [];

/** The row of `other` on the same puzzle: in the same repeat if it has one. */
function partnerOf(run, row, other) {
  if (!rowsByPuzzle[other]) {
    const { puzzle } = data.runs[other];
    rowsByPuzzle[other] = new Map(puzzle.map((number, at) => [`${number}/${repeatOf(other, at)}`, at]));
  }
  const puzzle = data.runs[run].puzzle[row];
  return rowsByPuzzle[other].get(`${puzzle}/${repeatOf(run, row)}`) ?? rowsByPuzzle[other].get(`${puzzle}/0`);
}

function mentions(view, text) {
  return [...view.steps, ...view.calls].some(({ reply }) => reply.toLowerCase().includes(text));
}

/** The [run, row] of each episode that passes the filters but the search, held or not, in the order of the puzzles. */
function matching(place) {
  const wanted = traits[place.board].filter(({ kind, group }) => place[traitKey(kind)] === group);
  const outcome = data.outcomes.indexOf(place.outcome);
  const byError = errorsOn(place.board).includes(place.error);
  const byLabel = labelsOn(place.board).includes(place.lowers);
  const found = [];
  for (const run of place.run === null ? runsOn(place.board) : [place.run]) {
    const { marks, puzzle, lowers } = data.runs[run];
    const lowering = byLabel && new Set(lowers[place.lowers]);
    if (run === place.against) continue;
    marks.forEach((_, row) => {
      if (outcome >= 0 && !hasBit(run, row, outcome)) return;
      if (byError && !errorsOf(run, row).includes(place.error)) return;
      if (!wanted.every(({ puzzles }) => puzzles.has(puzzle[row]))) return;
      if (lowering && !lowering.has(row)) return;
      if (place.against !== null) {
        const partner = partnerOf(run, row, place.against);
        if (partner === undefined) return;
        const agree = (outcomeOf(run, row) === 0) === (outcomeOf(place.against, partner) === 0);
        if (place.outcome === DISAGREE && agree) return;
      }
      found.push([run, row]);
    });
  }
  const order = ([run, row]) => repeatOf(run, row) * 2 ** 32 + data.runs[run].index[row];
  return found.sort((a, b) => order(a) - order(b));
}

/** Only what the board's episodes have is offered. */
function buildFilters(board) {
  const runs = runsOn(board);
  const present = traits[board];
  const sharing = new Set(runs.flatMap((run) => testsOf(run).map((test) => data.entries[test.other].board)));
  const others = [...data.boards.keys()].filter((other) => other !== board && sharing.has(other));
  const option = (value, text = value) => h("option", { value }, text);
  const field = (title, control) => h("label", h("span.eyebrow", title), control);
  const select = (title, name, none, options) => field(title, h("select", { name }, option("", none), options));
  const [errors, labels] = [errorsOn(board), labelsOn(board)];
  fill(
    find("#filters"),
    select("Agent", "run", "All", runs.map(runOption)),
    select("Side by side with", "against", "No other", [
      runs.map(runOption),
      others.map((other) => h("optgroup", { label: data.boards[other].title }, runsOn(other).map(runOption))),
    ]),
    field("Replies contain", h("input", { type: "search", name: "text" })),
    select("Outcome", "outcome", "Any", [data.outcomes.map((name) => option(name)), option(DISAGREE, "only one is right")]),
    errors.length > 0 && select("Error type", "error", "Any", errors.map((name) => option(name))),
    labels.length > 0 && select("Lowers the F1 of", "lowers", "Any", labels.map((name) => option(name))),
    [...new Set(present.map(({ kind }) => kind))].map((kind) => {
      const groups = present.filter((trait) => trait.kind === kind).map(({ group }) => option(group));
      return select(capitalized(kind), traitKey(kind), "Any", groups);
    }),
    runs.some((run) => Object.keys(data.runs[run].held).length < data.runs[run].index.length) &&
      h("label.row.quiet.whole", h("input", { type: "checkbox", name: "all" }), "List those not held too"),
  );
}

function setFilters(place) {
  for (const control of find("#filters").elements) {
    if (control.type === "checkbox") control.checked = Boolean(place[control.name]);
    else control.value = place[control.name] ?? "";
  }
  find(`#filters option[value="${DISAGREE}"]`).disabled = place.against === null;
}

/** The open episode. If its own run is chosen to stand beside it, another run's on the same puzzle takes its place. */
function staying({ episode, board, run }, against) {
  if (episode?.[0] !== against || run !== null) return episode;
  const others = runsOn(board).filter((other) => other !== against).map((other) => [other, partnerOf(...episode, other)]);
  return others.find(([, row]) => row !== undefined) ?? episode;
}

find("#filters").onsubmit = (event) => event.preventDefault();
find("#filters").oninput = ({ target }) => {
  const value = target.type === "checkbox" && !target.checked ? "" : target.value;
  const place = readAddress();
  if (target.name !== "against") return amend({ [target.name]: value, episode: null });
  const alone = !value && place.outcome === DISAGREE;
  amend({ against: value, episode: staying(place, value ? Number(value) : null), ...(alone && { outcome: "" }) });
};
