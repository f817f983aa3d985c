const FETCHED_AHEAD = 4;
const SEVERITIES = ["FATAL", "RISKY", "MISSED", "HARMLESS"];

/** By id: promises of the next few traces, and notes that could not be saved. */
const fetched = new Map();
const rescuedNotes = new Map();
/** A version that this page's own save replaced, and the version that took its place. */
const successors = new Map();

function traceAt(position) {
  const id = state.ids[position];
  if (id !== undefined && !fetched.has(id)) {
    fetched.set(id, call("trace", { id }));
    fetched.get(id).catch(() => fetched.delete(id));
  }
  return fetched.get(id);
}

async function goTo(position) {
  const [ids, wanted] = [state.ids, Math.max(0, Math.min(position, state.ids.length))];
  // Until the trace is on screen no key may label it.
  Object.assign(state, { position: wanted, shown: null });
  const trace = await traceAt(wanted)?.catch((error) => announce(error.message));
  if (state.ids !== ids || state.position !== wanted) return;
  state.shown = trace ?? null;
  byId("trace").replaceChildren(...(trace ? traceElements(trace) : endOfQueue()));
  byId("note").value = trace ? rescuedNotes.get(trace.id) ?? trace.note : "";
  byId("previous").hidden = true;
  showControls(trace);
  scrollTo(0, 0);
  const near = ids.slice(Math.max(0, wanted - 1), wanted + FETCHED_AHEAD + 1);
  for (const id of fetched.keys()) if (!near.includes(id)) fetched.delete(id);
  for (let ahead = 1; ahead <= FETCHED_AHEAD; ahead++) traceAt(wanted + ahead);
}

function endOfQueue() {
  return [element("div", { class: "finished" },
    element("h2", {}, state.ids.length ? "That was the last one" : "Nothing is waiting here"),
    element("p", { class: "muted" }, "Choose a queue above. Skipped traces are still in theirs."))];
}

const noteIsEdited = () => Boolean(state.shown) && byId("note").value.trim() !== state.shown.note.replace(/[\r\n]/g, "");

/** Saves `changes` and any edited note for the trace on screen, and moves `step` traces on at once. */
function decide(changes, step = 1) {
  const trace = state.shown;
  if (trace && noteIsEdited()) trace.note = changes.note = byId("note").value.trim();
  if (trace && Object.keys(changes).length) {
    const place = { judge: state.judge, tab: state.tab, ids: state.ids, position: state.position };
    inTurn(() => save(trace, changes, place));
  }
  if (step && (trace || !Object.keys(changes).length)) goTo(state.position + step);
}

async function save({ id, version }, changes, place) {
  while (successors.has(version)) version = successors.get(version);
  try {
    const { trace, undo } = await call("decide", { judge: place.judge, body: { id, version, ...changes } });
    successors.delete(trace.version);
    if (trace.version !== version) successors.set(version, trace.version);
    rescuedNotes.delete(id);
    if (undo) state.history.push({ undo, ...place });
    if (place.judge !== state.judge) return;
    fetched.set(id, Promise.resolve(trace));
    if (state.shown?.id === id) showControls((state.shown = trace));
    showPrevious(trace);
  } catch (error) {
    if (changes.note) rescuedNotes.set(id, changes.note);
    const back = element("button", { type: "button", click: () => leave(() => returnTo(place)) }, "Open it");
    announce(`Not saved: \`${id}\`. ${error.message}`, "bad", back);
    fetched.delete(id);
    if (state.shown?.id === id) await returnTo(place);
  }
}

/** Whatever leaves a trace saves its note first. */
function leave(then) {
  decide({}, 0);
  state.shown = null;
  inTurn(then);
}

async function returnTo({ judge, tab, ids, position }) {
  Object.assign(state, { judge, tab, ids });
  fetched.clear();
  successors.clear();
  showTabs();
  await (tab === "modes" ? showModes() : goTo(position));
}

function undo() {
  state.shown = null;
  inTurn(async () => {
    const last = state.history.pop();
    try {
      if (last) await call(`undo/${last.undo}`, { judge: last.judge, body: {} });
    } finally {
      await returnTo(last ?? state);
    }
  });
}

const settle = (how, more) => !byId("settling").hidden && decide({ settle: how, ...more });

function nameNewFailure() {
  if (byId("settling").hidden) return;
  Object.assign(byId("new-mode"), { hidden: false, value: "" }).focus();
}

const LABELLING_KEYS = {
  p: () => decide({ label: "pass" }),
  f: () => decide({ label: "fail" }),
  ...Object.fromEntries(["", ...SEVERITIES].map((severity, key) => [key, () => decide({ label: "fail", severity })])),
  n: () => byId("note").focus(),
  s: () => decide({}),
  b: () => decide({}, -1),
  arrowright: () => decide({}),
  arrowleft: () => decide({}, -1),
  w: () => settle("judge wrong"),
  l: () => settle("label wrong"),
  m: nameNewFailure,
  t: toggleFolds,
};

function onEnter(input, submit) {
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    input.blur();
    if (event.key === "Enter") submit(input.value.trim());
  });
}

onEnter(byId("note"), () => decide({}, 0));
onEnter(byId("new-mode"), (mode) => mode && settle("new failure", { mode }));
