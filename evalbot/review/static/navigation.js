// Moves between traces, fetches them ahead, and keeps the address in step.

const FETCHED_AHEAD = 4;

/** Promises of the traces near the one on screen, by id. A label changes its trace here before it is saved. */
const fetched = new Map();
/** Counts the moves, so that one that had to wait can tell that it was overtaken. */
let moves = 0;

function currentPlace() {
  const { judge, tab, words, ids, position } = state;
  return { judge, tab, words, ids, position };
}

function fetchTrace(id) {
  if (!fetched.has(id)) {
    const promise = call("trace", { id });
    promise.catch(() => fetched.delete(id));
    fetched.set(id, promise);
  }
  return fetched.get(id);
}

/** The trace, or null at the end of the queue and where it cannot be had. */
async function traceOrNull(id) {
  if (id === undefined) return null;
  try {
    return await fetchTrace(id);
  } catch (error) {
    // The message about a failed save matters more, and has the same cause.
    if (!tasks.notSaved.size) announce(error.message);
    return null;
  }
}

/** Shows the trace at this position of the open queue, or the queue's end. */
async function goTo(wanted) {
  const { ids } = state;
  const position = Math.max(0, Math.min(wanted, ids.length));
  const move = ++moves;
  const wasOvertaken = () => move !== moves || state.ids !== ids;
  if (state.lastSaved?.id !== ids[state.position]) state.lastSaved = null;
  Object.assign(state, { position, shown: null, awaitsJudge: false, newFailure: null });
  const trace = await traceOrNull(ids[position]);
  if (wasOvertaken()) return;

  const wasBuilt = trace?.drawn;
  const belowTheFold = showTrace(trace);
  const place = currentPlace();
  // A trace that had to be fetched is late already, and gets its address at once.
  if (wasBuilt) await afterPaint();
  writeAddress(place);
  if (wasOvertaken()) return;
  // The rater may have switched to raw text meanwhile, which drew the whole trace anew.
  byId("trace").append(...belowTheFold.filter((block) => trace.drawn.elements.includes(block)));
  byId("trace").querySelector("mark, .failing")?.scrollIntoView();
  fetchNeighbours();
}

function fetchNeighbours() {
  const near = state.ids.slice(Math.max(0, state.position - 1), state.position + FETCHED_AHEAD + 1);
  for (const id of fetched.keys()) {
    if (!tasks.unfinished && !near.includes(id)) fetched.delete(id);
  }
  // A failure here is reported when the rater gets to that trace.
  for (const id of near) fetchTrace(id).then(blockElementsOf, () => {});
}

/** Shows a place that `currentPlace` gave. */
async function returnTo(place) {
  Object.assign(state, place);
  showTabs();
  if (place.tab !== "modes") return goTo(place.position);
  state.shown = null;
  await showModes();
  writeAddress(state);
}

/** Goes to a trace in a queue, and keeps the open queue as it is if that is the one. */
function openAt({ judge, tab, words, id }) {
  const isOpen = tab === state.tab && judge === state.judge && (tab !== "found" || words === state.words);
  Object.assign(state, { judge, words });
  byId("words").value = words;
  if (isOpen && state.ids.includes(id)) return goTo(state.ids.indexOf(id));
  return openTab(tab, id);
}

/** Puts the place in the address bar. One that the page has only followed is replaced, so that Back leads out. */
function writeAddress({ judge, tab, words, ids, position }) {
  const parts = { trace: ids[position], queue: tab, judge, words: tab === "found" && words };
  const address = `?${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
  try {
    if (!history.state) history.replaceState(address, "", address);
    else if (address !== history.state) history.pushState(address, "", address);
  } catch {
    // A page that a phone opened from a mail's attachment may not change its address, and works without.
  }
}

/** Reads the address, and moves the token out of it, so that it can be shared and opened in another tab. */
function readAddress() {
  const { hash, pathname, search } = location;
  if (hash) localStorage.setItem("token", hash.slice(1));
  if (hash || history.state) history.replaceState(null, "", pathname + search);
  const query = new URLSearchParams(search);
  return {
    id: query.get("trace"),
    judge: query.get("judge") ?? "",
    words: query.get("words") ?? "",
    tab: Object.keys(TABS).find((tab) => tab === query.get("queue")),
  };
}
