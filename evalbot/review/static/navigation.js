const FETCHED_AHEAD = 4;
const USUAL_TURN_PX = 60;
const NARROW = matchMedia("(max-width: 820px)");
/** The queues that a trace leaves once it is dealt with. */
const WORK_QUEUES = ["second_look", "drawn", "unlabelled", "disagreements"];
const TABS = {
  second_look: "Second look",
  drawn: "Worth a label",
  unlabelled: "Unlabelled",
  disagreements: "Disagreements",
  raters: "Raters split",
  all: "All",
  found: "Found",
  modes: "Failure modes",
};

/** Promises of the traces near the one on screen, by id. A label changes its trace here before it is saved. */
const fetched = new Map();
let moves = 0;

const currentPlace = () => (({ judge, tab, words, ids, position }) => ({ judge, tab, words, ids, position }))(state);

function fetchTrace(id) {
  if (id !== undefined && !fetched.has(id)) {
    fetched.set(id, call("trace", { id }));
    fetched.get(id).catch(() => fetched.delete(id));
  }
  return fetched.get(id);
}

async function goTo(wanted) {
  const [ids, position] = [state.ids, Math.max(0, Math.min(wanted, state.ids.length))];
  const move = ++moves;
  const hasMovedOn = () => move !== moves || state.ids !== ids;
  // Until the trace is on screen no key may label it.
  Object.assign(state, { position, shown: null });
  const trace = await fetchTrace(ids[position])?.catch((error) => (notSaved.size ? undefined : announce(error.message)));
  if (hasMovedOn()) return;
  state.shown = trace ?? null;
  state.selected = trace?.questions.find((question) => question.revealed?.disputed)?.judge ?? null;
  // On a phone the questions stand above the trace, and need not be scrolled past again.
  if (NARROW.matches && scrollY) byId("trace").scrollIntoView();
  else scrollTo(0, 0);
  const isBuilt = trace?.sections;
  // A long trace takes long to lay out, so about a screenful is painted first.
  const elements = trace ? traceElements(trace) : [];
  byId("trace").replaceChildren(...elements.splice(0, innerHeight / USUAL_TURN_PX));
  redraw("previous");
  showEndOfQueue();
  showControls();
  const place = currentPlace();
  // A trace that had to be fetched is late already, and gets its address at once.
  if (isBuilt) await afterPaint();
  writeAddress(place);
  if (hasMovedOn()) return;
  byId("trace").append(...elements);
  const near = ids.slice(Math.max(0, position - 1), position + FETCHED_AHEAD + 1);
  for (const id of fetched.keys()) if (!unfinished && !near.includes(id)) fetched.delete(id);
  for (const id of near) fetchTrace(id).then(sectionsOf, () => {});
}

/** The queue is not called finished while a save may yet fail. */
function showEndOfQueue() {
  if (!state.tab || state.tab === "modes" || state.position < state.ids.length) return;
  const waiting = new Set(WORK_QUEUES.includes(state.tab) ? state.overview.queues[state.tab] : []);
  const skipped = state.ids.filter((id) => waiting.has(id)).length;
  const empty = state.tab === "found" ? "No trace has those words" : "Nothing is waiting here";
  const summary = [
    element("h2", {}, state.ids.length ? "That was the last one" : empty),
    element("p", { class: "muted" }, skipped ? `You skipped ${counted(skipped, "trace")}.` : "Choose a queue above."),
    skipped && button("Go through the skipped ones", () => leave(() => open(state.tab))),
  ];
  byId("trace").replaceChildren(element("div", { class: "finished" }, unfinished ? "Saving…" : summary));
}

async function returnTo(place) {
  Object.assign(state, place);
  showTabs();
  if (place.tab !== "modes") return goTo(place.position);
  await showModes();
  writeAddress(state);
}

/** Opens a queue afresh, at the trace `id` if given. With no `tab`, it is the first that has work in it. */
async function open(tab, id) {
  await refreshOverview();
  const { queues, has_suggestions } = state.overview;
  tab ??= id ? "all" : has_suggestions ? "modes" : Object.keys(TABS).find((name) => queues[name]?.length);
  const members = tab === "found" ? (await call("search", { words: state.words })).ids : queues[tab] ?? [];
  // A trace that has left its queue still opens by its address, in front of the others.
  const ids = id && !members.includes(id) ? [id, ...members] : members;
  fetched.clear();
  await returnTo({ tab, ids, position: Math.max(0, ids.indexOf(id)) });
}

/** An address that the page has only followed is replaced, so that Back still leads out of it. */
function writeAddress({ judge, tab, words, ids, position }) {
  const parts = { trace: ids[position], queue: tab, judge, words: tab === "found" && words };
  const address = `/?${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
  if (address !== history.state) history[history.state ? "pushState" : "replaceState"](address, "", address);
}

/** Moves the token out of the address, so that a trace's address can be shared, and opened in another tab. */
function readAddress() {
  if (location.hash) localStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return new URLSearchParams(location.search);
}

function follow(query) {
  const [id, judge, words] = [query.get("trace"), query.get("judge") ?? "", query.get("words") ?? ""];
  const tab = Object.hasOwn(TABS, query.get("queue")) ? query.get("queue") : undefined;
  const isHere = tab === state.tab && judge === state.judge && words === (tab === "found" ? state.words : "");
  Object.assign(state, { judge, words });
  byId("words").value = words;
  return isHere && state.ids.includes(id) ? goTo(state.ids.indexOf(id)) : open(tab, id);
}

async function refreshOverview() {
  state.overview = await call("overview");
  const { judges, has_open_question } = state.overview;
  redraw("judge", ["", ...judges].map((name) => element("option", { value: name }, name || "All judges")));
  Object.assign(byId("judge"), { value: state.judge, hidden: judges.length + has_open_question < 2 });
  showProgress(state.overview);
  showTabs();
}

function offeredTabs() {
  const always = ["unlabelled", "all", "modes", state.tab, state.overview.judges.length && "disagreements"];
  return Object.keys(TABS).filter((tab) => always.includes(tab) || state.overview.queues[tab]?.length);
}

function showTabs() {
  const tabElement = (tab) => {
    const size = (tab === "found" ? state.ids : state.overview.queues[tab])?.length;
    const words = [TABS[tab], size !== undefined && element("small", {}, number(size))];
    return button(words, () => leave(() => open(tab)), { "aria-current": tab === state.tab });
  };
  redraw("tabs", offeredTabs().map(tabElement));
  byId("labelling").hidden = state.tab === "modes";
  byId("modes").hidden = state.tab !== "modes";
}

function nextTab() {
  const tabs = offeredTabs();
  return open(tabs[(tabs.indexOf(state.tab) + 1) % tabs.length]);
}
