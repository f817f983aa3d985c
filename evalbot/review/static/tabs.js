// The queues' tabs, and the rest of the masthead.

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
/** The queues that a trace leaves once it is dealt with. */
const WORK_QUEUES = ["changed", "product", "second_look", "drawn", "unlabelled", "disagreements"];

/** The tab to start at: the first that has work in it. */
function firstTab() {
  const { queues, has_suggestions } = state.overview;
  if (has_suggestions) return "modes";
  return Object.keys(TABS).find((tab) => queues[tab]);
}

/** The ids of the traces in a tab. */
async function membersOf(tab) {
  if (tab === "modes") return [];
  if (tab === "found") return (await call("search", { words: state.words })).ids;
  return (await call("queue", { queue: tab })).ids;
}

/** Opens a queue afresh, at the trace `id` if one is given. */
async function openTab(tab, id) {
  await refreshOverview();
  if (id) tab ??= "all";
  tab ??= firstTab();
  const ids = await membersOf(tab);
  // A trace that has left its queue still opens by its address, in front of the others.
  if (id && !ids.includes(id)) ids.unshift(id);
  fetched.clear();
  state.lastSaved = null;
  await returnTo({ tab, ids, position: Math.max(0, ids.indexOf(id)) });
}

function openNextTab() {
  const tabs = offeredTabs();
  return openTab(tabs[(tabs.indexOf(state.tab) + 1) % tabs.length]);
}

/** Fetches the judges, the queues' sizes and the progress, and shows them. */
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

function tabElement(tab) {
  const size = tab === "found" ? state.ids.length : state.overview.queues[tab];
  const words = [TABS[tab], size != null && element("small", {}, number(size))];
  return button(words, () => leave(() => openTab(tab)), { "aria-current": tab === state.tab });
}

function showTabs() {
  redraw("tabs", offeredTabs().map(tabElement));
  const current = byId("tabs").querySelector("[aria-current]");
  if (current) byId("tabs").scrollLeft = current.offsetLeft - innerWidth / 3;
  byId("labelling").hidden = state.tab === "modes";
  // An exported page has no failure modes.
  byId("modes")?.toggleAttribute("hidden", state.tab !== "modes");
}
