// The viewer's list of episodes, and the one that is open.

const PAGE = 100;
const viewer = { board: null, filters: null, listed: [], at: 0 };

const isHeld = ([run, row]) => row in data.runs[run].held;
const episodeName = ([run, row]) => `${run}.${repeatOf(run, row)}.${data.runs[run].index[row]}`;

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
  if (!list.querySelector(`#item-${viewer.at}`)) {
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

function showDetail(place, unlisted) {
  const episode = viewer.listed[viewer.at];
  if (!episode) {
    const more = unlisted > 0 && h("button", { type: "button", onclick: () => amend({ all: "on" }) }, "List them");
    const text = unlisted ? `The page holds none of the ${number(unlisted)} that match.` : "No episode matches.";
    return fill(find("#detail"), h("p.card.row", text, more));
  }
  const shown = place.against === null ? [episode] : [episode, [place.against, partnerOf(...episode, place.against)]];
  const attempts = shown.filter(isHeld).map(([run, row]) => {
    const { label, board } = data.entries[run];
    const elsewhere = board === place.board ? "" : ` on ${data.boards[board].title}`;
    const { prompt, held } = data.runs[run];
    return { run: { label: label + elsewhere, prompt }, view: held[row], errors: errorsOf(run, row) };
  });
  const absent = shown.filter((one) => !isHeld(one)).map(absentCard);
  fill(find("#detail"), attempts.length ? episodeCards(attempts, data.images, absent) : h("div.attempts", absent));
}

function showViewer({ episode, ...place }) {
  place.against = data.entries[place.against] && Number(place.against) !== place.run ? Number(place.against) : null;
  if (viewer.board !== place.board) buildFilters((viewer.board = place.board));
  if (viewer.filters !== addressOf(place)) {
    const found = matching(place);
    const held = found.filter(isHeld);
    Object.assign(viewer, { filters: addressOf(place), listed: place.all ? found : held, found: found.length });
    const part = held.length < found.length ? `, ${number(held.length)} held` : "";
    find("#matches").textContent = counted(found.length, "episode") + part;
    setFilters(place);
    fill(find("#list"));
  }
  viewer.at = episode ? Math.max(0, viewer.listed.findIndex((one) => episodeName(one) === episode)) : 0;
  showList(place);
  showDetail(place, viewer.found - viewer.listed.length);
}

function openAt(at) {
  if (viewer.listed[at]) amend({ episode: episodeName(viewer.listed[at]) });
}

addEventListener("keydown", (event) => {
  const inList = event.target.id === "list" ? { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 } : {};
  const move = { j: 1, k: -1, ...inList }[event.key];
  if (!move || readAddress().view !== "episodes" || !isShortcut(event)) return;
  event.preventDefault();
  openAt(Math.min(Math.max(viewer.at + move, 0), viewer.listed.length - 1));
});
