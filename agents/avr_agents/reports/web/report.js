// Shows the view that the address names, so that every view and episode has a link and Back works.

const VIEWS = findAll("[data-view]").map((element) => element.dataset.view);

function readAddress() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const run = data.entries[place.run] ? Number(place.run) : null;
  const board = data.entries[run]?.board ?? (data.boards[place.board] ? Number(place.board) : 0);
  return { ...place, view: VIEWS.includes(place.view) ? place.view : VIEWS[0], board, run };
}

function addressOf(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value !== null && value !== ""))}`;
}

/** Change a part of the address within a view. That is no new step in the history. */
function amend(changes) {
  history.replaceState(null, "", addressOf({ ...readAddress(), ...changes }));
  showPlace();
}

function showPlace() {
  const place = readAddress();
  for (const element of findAll("[data-view]")) element.hidden = element.dataset.view !== place.view;
  for (const element of findAll("[data-board]")) element.hidden = Number(element.dataset.board) !== place.board;
  for (const tab of findAll("[data-tab]")) {
    tab.href = addressOf({ view: tab.dataset.tab, board: place.board });
    tab.ariaCurrent = tab.dataset.tab === place.view ? "page" : null;
  }
  find("#board-picker").hidden = place.view === "leaderboard";
  find("#holds").hidden = place.view !== "episodes";
  find("#board").value = place.board;
  find("#board-caption").textContent = data.boards[place.board].caption;
  if (place.view === "paired") showPaired(place);
  if (place.view === "episodes") showViewer(place);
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
addEventListener("hashchange", () => {
  showPlace();
  scrollTo(0, 0);
});
showPlace();
