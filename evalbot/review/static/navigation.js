// Moves between traces and queues, and keeps the address in step.

const FETCHED_AHEAD = 4;
const USUAL_TURN_PX = 60;
const NARROW = matchMedia("(max-width: 820px)");
/** The queues that a trace leaves once it is dealt with. */
const WORK_QUEUES = ["changed", "product", "second_look", "drawn", "unlabelled", "disagreements"];
const TABS = {
  changed: "Changed by the edit",
  product: "From the product",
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

const searchPattern = () => patternFor(state.tab === "found" ? [state.words] : []);

/** The trace's blocks as elements. They are kept, so that the next traces are built while this one is read. */
function blockElementsOf(trace) {
  if (trace.drawn?.raw !== state.showsRawText) {
    const view = { pattern: searchPattern(), raw: state.showsRawText };
    trace.drawn = { raw: view.raw, elements: trace.blocks.map((block) => blockElement(block, view)) };
  }
  return trace.drawn.elements;
}

const foldsOf = (trace) => blockElementsOf(trace).filter((block) => block.matches("details"));
const keyButton = (key, words) => element("button", { type: "button", "data-key": key }, element("span", {}, words), keyElement(key));

function traceElements(trace) {
  const place = [trace.place, `${number(state.position + 1)} of ${number(state.ids.length)}`].filter(Boolean);
  const heading = element("div", { class: "row" },
    element("h2", {}, element("code", { id: "trace-id" }, trace.id)),
    trace.split && badge(trace.split),
    element("small", { class: "grow" }, place.join(" · ")),
    hasMarkdown(trace.blocks) && keyButton("r", state.showsRawText ? "Formatted" : "Raw text"),
    foldsOf(trace).length && keyButton("t", "Unfold all"));
  return [heading, ...noticesOf(trace), ...blockElementsOf(trace)];
}

function noticesOf(trace) {
  const notices = [];
  const notice = (...words) => notices.push(element("p", { class: "notice small", "data-tone": "warn" }, words));
  if (trace.second_look) notice("This trace's text has changed since it was labelled. Read it again.");
  if (trace.added_to.length) {
    const files = `\`${trace.added_to.join("`, `")}\``;
    notice(prose(`A label or a note adds this trace to ${files}, so its text will be committed. It is redacted as on import, which leaves people's names in.`));
  }
  const pattern = searchPattern();
  for (const { note } of trace.questions) {
    if (pattern?.test(note)) notice("Your note: ", isolated(note, pattern));
  }
  return notices;
}

function toggleFolds() {
  const folds = foldsOf(state.shown);
  if (!folds.length) return hint("This trace has nothing to unfold.");
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
  byId("trace").querySelector("[data-key=t] span").replaceChildren(open ? "Fold all" : "Unfold all");
}

function toggleRawText() {
  if (!hasMarkdown(state.shown.blocks)) return hint("This trace has no Markdown, so its text is shown as it is.");
  const hadFocus = document.activeElement.dataset.key === "r";
  state.showsRawText = !state.showsRawText;
  byId("trace").replaceChildren(...traceElements(state.shown));
  if (hadFocus) byId("trace").querySelector("[data-key=r]").focus();
}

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
  if (trace?.drawn.raw === state.showsRawText) byId("trace").append(...belowTheFold.filter((block) => trace.drawn.elements.includes(block)));
  byId("trace").querySelector("mark")?.scrollIntoView();
  fetchNeighbours();
}

/** Paints about a screenful of the trace, since a long one takes long to lay out. Returns the other elements. */
function showTrace(trace) {
  state.shown = trace;
  state.isBlind = !trace?.questions.some((question) => question.revealed);
  state.selected = trace?.questions.find(isDisputed)?.judge ?? null;
  // On a phone the questions stand above the trace, and need not be scrolled past again.
  if (NARROW.matches && scrollY) byId("trace").scrollIntoView();
  else scrollTo(0, 0);
  const elements = trace ? traceElements(trace) : [];
  byId("trace").replaceChildren(...elements.splice(0, Math.max(8, innerHeight / USUAL_TURN_PX)));
  showPrevious();
  showEndOfQueue();
  showControls();
  return elements;
}

function fetchNeighbours() {
  const near = state.ids.slice(Math.max(0, state.position - 1), state.position + FETCHED_AHEAD + 1);
  for (const id of fetched.keys()) {
    if (!tasks.unfinished && !near.includes(id)) fetched.delete(id);
  }
  // A failure here is reported when the rater gets to that trace.
  for (const id of near) fetchTrace(id).then(blockElementsOf, () => {});
}

const isAtEndOfQueue = () => state.tab && state.tab !== "modes" && state.position >= state.ids.length;

/** Says that the queue has ended, but not while a save may yet fail. */
function showEndOfQueue() {
  if (!isAtEndOfQueue()) return;
  const summary = tasks.unfinished ? "Saving…" : endOfQueueElements();
  redraw("trace", element("div", { class: "finished" }, summary));
}

function endOfQueueElements() {
  const waiting = WORK_QUEUES.includes(state.tab) && state.overview.queues[state.tab];
  const empty = state.tab === "found" ? "No trace has those words" : "Nothing is waiting here";
  const heading = element("h2", {}, state.ids.length ? "That was the last one" : empty);
  if (!waiting) return [heading, element("p", { class: "muted" }, state.overview.when_done ?? "Choose a queue above.")];
  return [
    heading,
    element("p", { class: "muted" }, `This queue still has ${pluralize(waiting, "trace")}.`),
    button("Go through it again", () => leave(() => openTab(state.tab))),
  ];
}

async function returnTo(place) {
  Object.assign(state, place);
  showTabs();
  if (place.tab !== "modes") return goTo(place.position);
  state.shown = null;
  await showModes();
  writeAddress(state);
}

/** The tab to start at: the first that has work in it. */
function firstTab() {
  const { queues, has_suggestions } = state.overview;
  if (has_suggestions) return "modes";
  return Object.keys(TABS).find((tab) => queues[tab]);
}

async function membersOf(tab) {
  if (tab === "modes") return [];
  const { ids } = await (tab === "found" ? call("search", { words: state.words }) : call("queue", { queue: tab }));
  return ids;
}

/** Opens a queue afresh, at the trace `id` if one is given. */
async function openTab(tab, id) {
  await refreshOverview();
  tab ??= id ? "all" : firstTab();
  const ids = await membersOf(tab);
  // A trace that has left its queue still opens by its address, in front of the others.
  if (id && !ids.includes(id)) ids.unshift(id);
  fetched.clear();
  state.lastSaved = null;
  await returnTo({ tab, ids, position: Math.max(0, ids.indexOf(id)) });
}

/** Goes to a trace in a queue, and keeps the open queue as it is if that is the one. */
function openAt({ judge, tab, words, id }) {
  const isOpen = tab === state.tab && judge === state.judge && (tab !== "found" || words === state.words);
  Object.assign(state, { judge, words });
  byId("words").value = words;
  if (isOpen && state.ids.includes(id)) return goTo(state.ids.indexOf(id));
  return openTab(tab, id);
}

/** An address that the page has only followed is replaced, so that Back still leads out of it. */
function writeAddress({ judge, tab, words, ids, position }) {
  const parts = { trace: ids[position], queue: tab, judge, words: tab === "found" && words };
  const address = `?${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
  if (!history.state) history.replaceState(address, "", address);
  else if (address !== history.state) history.pushState(address, "", address);
}

/** Reads the address, and moves the token out of it, so that it can be shared and opened in another tab. */
function readAddress() {
  if (location.hash) localStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  const query = new URLSearchParams(location.search);
  return {
    id: query.get("trace"),
    judge: query.get("judge") ?? "",
    words: query.get("words") ?? "",
    tab: Object.keys(TABS).find((tab) => tab === query.get("queue")),
  };
}

async function refreshOverview() {
  state.overview = await call("overview");
  const { judges, has_open_question, rater } = state.overview;
  redraw("judge", ["", ...judges].map((name) => element("option", { value: name }, name || "All judges")));
  byId("judge").value = state.judge;
  byId("judge").hidden = judges.length + has_open_question < 2;
  byId("rater").textContent = `Rating as ${rater ?? "the first rater"}`;
  byId("rater").hidden = !rater && !("raters" in state.overview.queues);
  showProgress(state.overview);
  showTabs();
}

/** The tabs that have something in them, that tell no size, or that a rater expects to see even when empty. */
function offeredTabs() {
  const { queues, judges } = state.overview;
  const expected = ["unlabelled", "all", judges.length && "disagreements"];
  const isOffered = (tab) => tab in queues && (queues[tab] !== 0 || expected.includes(tab));
  return Object.keys(TABS).filter((tab) => tab === state.tab || isOffered(tab));
}

function showTabs() {
  const tabElement = (tab) => {
    const size = tab === "found" ? state.ids.length : state.overview.queues[tab];
    const words = [TABS[tab], size != null && element("small", {}, number(size))];
    return button(words, () => leave(() => openTab(tab)), { "aria-current": tab === state.tab });
  };
  redraw("tabs", offeredTabs().map(tabElement));
  const current = byId("tabs").querySelector("[aria-current]");
  if (current) byId("tabs").scrollLeft = current.offsetLeft - innerWidth / 3;
  for (const section of document.querySelectorAll("#labelling, #modes")) {
    section.hidden = (section.id === "modes") !== (state.tab === "modes");
  }
}

function openNextTab() {
  const tabs = offeredTabs();
  return openTab(tabs[(tabs.indexOf(state.tab) + 1) % tabs.length]);
}
