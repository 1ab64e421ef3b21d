// Shows the view that the address names, so that every view and episode has a link and Back works.

const VIEWS = findAll("[data-view]").map((element) => element.dataset.view);

// In an address, boards and runs go by their keys, which stay when the report is built again. Elsewhere they go by number.
const KEYED = { board: data.boards, run: data.entries, against: data.entries };
const numberOf = (list, key) => list.findIndex((item) => item.key === key);
const addressParts = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** `episode` is a [run, row]. What the address names and the report lacks is null. */
function readAddress() {
  const place = addressParts();
  for (const [name, list] of Object.entries(KEYED)) {
    const found = numberOf(list, place[name]);
    place[name] = found < 0 ? null : found;
  }
  place.episode = episodeNamed(place.episode);
  place.board = data.entries[place.run ?? place.episode?.[0]]?.board ?? place.board ?? 0;
  return { ...place, view: VIEWS.includes(place.view) ? place.view : VIEWS[0] };
}

function addressOf(place) {
  const parts = Object.entries(place).filter(([, value]) => value !== null && value !== "");
  const text = (name, value) => (name === "episode" ? episodeName(value) : (KEYED[name]?.[value].key ?? value));
  return `#${new URLSearchParams(parts.map(([name, value]) => [name, text(name, value)]))}`;
}

/** Change a part of the address within a view. That is no new step in the history. */
function amend(changes) {
  history.replaceState(null, "", addressOf({ ...readAddress(), ...changes }));
  showPlace();
}

/** The levels of a ladder are shown one at a time, under their table. An environment's other boards stand together. */
function showLeaderboards(board) {
  const ladderOf = (one) => find(`[data-ladder~="${data.boards[one].key}"]`);
  const beside = (one) => data.boards[one].env === data.boards[board].env && !ladderOf(one) && !ladderOf(board);
  const shown = [...data.boards.keys()].filter((one) => one === board || beside(one));
  for (const card of findAll("[data-ladder]")) card.hidden = card !== ladderOf(board);
  for (const card of findAll("[data-leaderboard]")) card.hidden = !shown.includes(Number(card.dataset.leaderboard));
  const headings = findAll("[data-leaderboard]:not([hidden]) thead th").map((heading) => heading.textContent);
  for (const key of findAll("[data-column]")) key.hidden = !headings.includes(key.dataset.column);
  find("#apart").hidden = shown.length === 1;
  find("#board-picker").hidden = shown.length === data.boards.length;
}

function showPlace() {
  const [place, asked] = [readAddress(), addressParts()];
  const lacks = (name) => asked[name] && (name === "board" ? numberOf(data.boards, asked.board) < 0 : place[name] === null);
  const lost = ["episode", "run", "against", "board"].find(lacks);
  find("#lost").hidden = !lost;
  find("#lost").textContent = lost ? `The ${lost === "against" ? "second run" : lost} that this link names is not in this report.` : "";
  for (const element of findAll("[data-view]")) element.hidden = element.dataset.view !== place.view;
  for (const element of findAll("[data-board]")) element.hidden = Number(element.dataset.board) !== place.board;
  for (const tab of findAll("[data-tab]")) {
    tab.href = addressOf({ view: tab.dataset.tab, board: place.board });
    tab.ariaCurrent = tab.dataset.tab === place.view ? "page" : null;
  }
  find("#board-picker").hidden = place.view === "summary";
  find("#holds").hidden = place.view !== "episodes";
  find("#board-caption").hidden = place.view === "leaderboard";
  find("#board").value = place.board;
  find("#board-caption").textContent = data.boards[place.board].caption;
  if (place.view === "leaderboard") showLeaderboards(place.board);
  if (place.view === "paired") showPaired(place);
  if (place.view === "episodes") showViewer(place, lost);
}

/** Follow a link. Where the episode stands under the filters and the list, as on a phone, one to it lands on it. */
function arrive() {
  const { view, episode, board } = readAddress();
  showPlace();
  const [list, detail] = ["#list-card", "#detail"].map((part) => find(part).getBoundingClientRect());
  const card = find(`[data-leaderboard="${board}"]`);
  if (view === "episodes" && episode && detail.top >= list.bottom && find("#lost").hidden) find("#detail").scrollIntoView();
  else if (view === "leaderboard" && !find("#apart").hidden && card !== find("[data-leaderboard]:not([hidden])")) card.scrollIntoView();
  else scrollTo(0, 0);
}

function saveFile(name) {
  const href = URL.createObjectURL(new Blob([data.files[name]]));
  h("a", { href, download: name }).click();
}

/** A board's first puzzle, beside its name. */
function addSample(heading) {
  const board = Number(heading.dataset.sample);
  const [view] = Object.values(data.runs[runsOn(board)[0]].held);
  if (view?.picture === undefined) return;
  const image = h("img", { src: data.images[view.picture], alt: "Read the episodes" });
  heading.before(h("a.picture.sample", { href: addressOf({ view: "episodes", board }), title: image.alt }, image));
}

findAll("[data-sample]").forEach(addSample);
for (const button of findAll("[data-file]")) button.onclick = () => saveFile(button.dataset.file);
for (const chart of findAll(".charts figure")) chart.querySelector("a").href = chart.querySelector("img").src;
find("#board").onchange = (event) => (location.hash = addressOf({ view: readAddress().view, board: event.target.value }));
addEventListener("hashchange", arrive);
arrive();
