// The viewer's list of episodes, and the one that is open.

const PAGE = 100;
const viewer = { board: null, filters: null, listed: [], at: 0 };

const isHeld = ([run, row]) => row in data.runs[run].held;
const repeatName = (run, row) => data.runs[run].participants?.[repeatOf(run, row)] ?? repeatOf(run, row);
const episodeName = ([run, row]) => `${data.entries[run].key}.${repeatName(run, row)}.${data.runs[run].index[row]}`;

/** The [run, row] that has this name, or null. */
function episodeNamed(name = "") {
  const run = numberOf(data.entries, name.split(".")[0]);
  const row = data.runs[run]?.index.findIndex((_, at) => episodeName([run, at]) === name) ?? -1;
  return row < 0 ? null : [run, row];
}

function outcomeMark(run, row) {
  const outcome = outcomeOf(run, row);
  const [tone, sign] = [["right", "✓"], ["wrong", "✕"], ["warn", "–"]][outcome];
  const title = `${data.entries[run].label}: ${data.outcomes[outcome]}`;
  return h(`span.mark.${tone}`, { title, role: "img", "aria-label": title }, sign);
}

function listItem(episode, at, place) {
  const [run, row] = episode;
  const puzzle = data.runs[run].puzzle[row];
  const own = traits[place.board].filter(({ puzzles }) => puzzles.has(puzzle));
  const groups = own.filter(({ kind }) => kind === own[0].kind);
  const entry = data.entries[run];
  const about = place.run === null ? [entry.agent, h("small", subtitle(entry))] : groups.map(({ group }) => group).join(", ");
  const repeat = repeatOf(run, row);
  return h(
    isHeld(episode) ? "div.item" : "div.item.absent",
    { id: `item-${at}`, role: "option", title: entry.label, onclick: () => openAt(at) },
    outcomeMark(run, row),
    place.against !== null && outcomeMark(place.against, partnerOf(run, row, place.against)),
    h("b", data.runs[run].index[row], repeat > 0 && h("span.quiet", `/${repeat}`)),
    h("span.about", about),
  );
}

/** A page of the list at a time, since a board can have a hundred thousand episodes. */
function showList(place) {
  const start = viewer.at - (viewer.at % PAGE);
  const list = find("#list");
  if (!list.querySelector(`#item-${start}`)) {
    const turn = (at, text) => viewer.listed[at] && h("div.item.quiet", { role: "option", onclick: () => openAt(at) }, text);
    const items = viewer.listed.slice(start, start + PAGE).map((episode, at) => listItem(episode, start + at, place));
    fill(list, turn(start - 1, "Earlier …"), items, turn(start + PAGE, "More …"));
  }
  for (const item of list.children) item.ariaSelected = item.id === `item-${viewer.at}`;
  const item = list.querySelector(`#item-${viewer.at}`);
  if (!item) return list.removeAttribute("aria-activedescendant");
  list.setAttribute("aria-activedescendant", item.id);
  // scrollIntoView would move the page too.
  const bottom = item.offsetTop + item.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, bottom), item.offsetTop);
}

function absentCard([run, row]) {
  const { folder, index } = data.runs[run];
  const repeat = repeatOf(run, row) ? ` --run ${repeatOf(run, row)}` : "";
  return h(
    "article.card.stack.attempt",
    h("header", h("h3", data.entries[run].label), h("span.tag", data.outcomes[outcomeOf(run, row)])),
    h("p.quiet", "The page does not hold this episode. This command shows it:"),
    h("pre.well.command", `avr-gym show ${folder} ${index[row]}${repeat} --out episode.html`),
  );
}

function unplayedCard(run) {
  return h("article.card.stack.attempt", h("h3", data.entries[run].label), h("p.quiet", "It did not play this puzzle."));
}

function showDetail(place, episode) {
  const unlisted = viewer.found - viewer.listed.length;
  if (!episode) {
    const more = unlisted > 0 && h("button", { type: "button", onclick: () => amend({ all: "on" }) }, "List them");
    const text = unlisted ? `The page holds none of the ${number(unlisted)} that match.` : "No episode matches.";
    return fill(find("#detail"), h("p.card.row", text, more));
  }
  const paired = place.against !== null && place.against !== episode[0];
  const partner = paired ? partnerOf(...episode, place.against) : undefined;
  const shown = partner === undefined ? [episode] : [episode, [place.against, partner]];
  const attempts = shown.filter(isHeld).map(([run, row]) => {
    const { label, board } = data.entries[run];
    const elsewhere = board === place.board ? "" : ` on ${data.boards[board].title}`;
    const { prompt, held } = data.runs[run];
    return { run: { label: label + elsewhere, prompt }, view: held[row], errors: errorsOf(run, row) };
  });
  const absent = shown.filter((one) => !isHeld(one)).map(absentCard);
  if (paired && partner === undefined) absent.push(unplayedCard(place.against));
  fill(find("#detail"), attempts.length ? episodeCards(attempts, data.images, absent) : h("div.attempts", absent));
}

/** Only the replies of held episodes are in the page, so a search must say how many it has read. */
function listMatches(place) {
  const passing = matching(place);
  const held = passing.filter(isHeld);
  const [all, some] = [counted(passing.length, "episode"), held.length < passing.length];
  let count = some ? `${all}, ${number(held.length)} held` : all;
  Object.assign(viewer, { listed: place.all ? passing : held, found: passing.length });
  if (place.text) {
    const listed = held.filter(([run, row]) => mentions(data.runs[run].held[row], place.text.toLowerCase()));
    Object.assign(viewer, { listed, found: listed.length });
    count = `Found in ${number(listed.length)} of the ${counted(held.length, "episode")} searched.`;
    if (some) count += ` Not searched: ${number(passing.length - held.length)} that the page does not hold.`;
  }
  find("#matches").textContent = count;
}

/** An episode that the address names is shown, listed or not. If the link is `lost`, no other takes its place. */
function showViewer({ episode, ...place }, lost) {
  if (place.against === place.run) place.against = null;
  if (viewer.board !== place.board) buildFilters((viewer.board = place.board));
  if (viewer.filters !== addressOf(place)) {
    viewer.filters = addressOf(place);
    listMatches(place);
    setFilters(place);
    fill(find("#list"));
  }
  // The address always names the open episode, so that a copy of it finds the same one.
  if (!episode && !lost && viewer.listed.length) return openAt(0);
  viewer.at = viewer.listed.findIndex(([run, row]) => run === episode?.[0] && row === episode[1]);
  showList(place);
  if (lost && !episode) fill(find("#detail"), h("p.card.quiet", "Choose an episode from the list."));
  else showDetail(place, episode);
}

function openAt(at) {
  if (viewer.listed[at]) amend({ episode: viewer.listed[at] });
}

addEventListener("keydown", (event) => {
  const inList = event.target.id === "list" ? { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 } : {};
  const move = { j: 1, k: -1, ...inList }[event.key];
  if (!move || readAddress().view !== "episodes" || !isShortcut(event)) return;
  event.preventDefault();
  openAt(Math.min(Math.max(viewer.at + move, 0), viewer.listed.length - 1));
});
