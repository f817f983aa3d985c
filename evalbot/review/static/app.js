const TABS = {
  sample: "Sample",
  unlabelled: "Unlabelled",
  disagreements: "Disagreements",
  raters: "Raters split",
  all: "All",
  modes: "Failure modes",
};

async function refreshOverview() {
  state.overview = await call("overview");
  const { judge, judges } = state.overview;
  state.judge = judge;
  const options = judges.map((name) => element("option", { value: name }, name || "No judge"));
  byId("judge").replaceChildren(...options);
  Object.assign(byId("judge"), { value: judge, hidden: judges.length === 1 && !judge });
  showProgress(state.overview);
  showTabs();
}

function offeredTabs() {
  const always = ["unlabelled", "all", "modes", state.tab, state.judge && "disagreements"];
  return Object.keys(TABS).filter((tab) => always.includes(tab) || state.overview.queues[tab].length);
}

function showTabs() {
  const tabElement = (tab) =>
    element("button", { type: "button", "aria-current": tab === state.tab, click: () => leave(() => open(tab)) },
      TABS[tab],
      element("small", {}, state.overview.queues[tab]?.length.toLocaleString("en")));
  byId("tabs").replaceChildren(...offeredTabs().map(tabElement));
  byId("labelling").hidden = state.tab === "modes";
  byId("modes").hidden = state.tab !== "modes";
}

/** With no `tab`, the first queue that has work in it. */
async function open(tab) {
  await refreshOverview();
  const { queues } = state.overview;
  tab ??= Object.keys(TABS).find((name) => queues[name]?.length);
  await returnTo({ judge: state.judge, tab, ids: queues[tab] ?? [], position: 0 });
}

function nextTab() {
  const tabs = offeredTabs();
  return open(tabs[(tabs.indexOf(state.tab) + 1) % tabs.length]);
}

function actionFor(key) {
  const everywhere = { u: undo, q: () => leave(nextTab) };
  return everywhere[key] ?? (state.tab === "modes" ? undefined : LABELLING_KEYS[key]);
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input:not([type=checkbox]), select, dialog");
  const action = actionFor(event.key.toLowerCase());
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A held key may page through traces, but must not label them unread.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});

byId("controls").addEventListener("click", (event) => {
  const button = event.target.closest("[data-key]");
  // Otherwise the space bar, pressed to scroll the next trace, would press this button again.
  if (button && event.detail) button.blur();
  if (button) actionFor(button.dataset.key)();
});

byId("judge").addEventListener("change", ({ target }) => {
  const [chosen, before] = [target.value, state.judge];
  target.blur();
  leave(async () => {
    state.judge = chosen;
    await open().catch((error) => {
      announce(error.message);
      state.judge = before;
      return open();
    });
  });
});

open().catch((error) => announce(error.message));
