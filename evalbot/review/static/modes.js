// The tab on which notes are grouped into failure modes.

/** The rater's choices that are not saved yet. They outlast a search, a redraw and a visit to a trace. */
const grouping = {
  /** The mode in which the page last saw each listed trace, by id. */
  modeOf: new Map(),
  ticked: new Set(),
  /** By the name that the model suggested: the `name` as edited, the `unticked` ids, and `isClosed`. */
  suggestions: new Map(),
};

const noteRows = () => [...byId("mode-list").querySelectorAll(".note-row")];

function setMember(set, member, isMember) {
  if (isMember) set.add(member);
  else set.delete(member);
}

async function showModes() {
  const { modes, suggestions } = await call("modes");
  grouping.modeOf = new Map(modes.flatMap(({ name, traces }) => traces.map(({ id }) => [id, name])));
  for (const id of grouping.ticked) setMember(grouping.ticked, id, grouping.modeOf.has(id));
  const empty = element("p", { class: "card muted" }, "Traces that you fail appear here, with their notes.");
  byId("suggestions").replaceChildren(...suggestions.map(suggestionElement).filter(Boolean));
  byId("mode-list").replaceChildren(...modes.map(modeElement));
  if (!modes.length) byId("mode-list").append(empty);
  redraw("mode-names", modes.map(({ name }) => element("option", { value: name })));
  filterNotes();
}

function noteRow({ id, note, severity }, checked, onTick) {
  return element("label", { class: "note-row" },
    element("input", { type: "checkbox", value: id, checked, input: ({ target }) => onTick(target.checked) }),
    element("span", { class: note ? "grow text" : "grow muted", dir: direction(note) }, note || "No note"),
    severity && badge(severity),
    button(id, () => inTurn(() => openTab("all", id)), { class: "link" }));
}

function modeElement(mode) {
  const { ticked } = grouping;
  const row = (trace) => noteRow(trace, ticked.has(trace.id), (isTicked) => setMember(ticked, trace.id, isTicked));
  let action = null;
  if (mode.judge) {
    const effect = `A trace grouped here fails \`${mode.judge}\`, and loses that label if it leaves.`;
    action = element("small", { class: "end" }, prose(effect));
  } else if (mode.name) {
    action = button("Draft a judge", () => inTurn(() => offerDraft(mode)), { class: "end" });
  }
  const heading = element("h2", { dir: direction(mode.name) }, mode.name || "Not grouped yet");
  return element("section", { class: "card" },
    element("div", { class: "row" }, heading, badge(pluralize(mode.traces.length, "trace")), action),
    element("div", { class: "notes" }, mode.traces.map(row)));
}

/** A model's suggestion, as the rater has edited it. It is null once they have confirmed or dismissed it. */
function suggestionElement({ name, traces }) {
  if (!grouping.suggestions.has(name)) grouping.suggestions.set(name, { name, unticked: new Set(), isClosed: false });
  const edited = grouping.suggestions.get(name);
  if (edited.isClosed) return null;

  const close = () => {
    edited.isClosed = true;
    form.remove();
  };
  const submit = (event) => {
    event.preventDefault();
    const ids = traces.map(({ id }) => id).filter((id) => !edited.unticked.has(id));
    if (ids.length) group(ids, edited.name, close);
    else hint("Nothing was grouped, because none of its notes is ticked.");
  };
  const rename = ({ target }) => { edited.name = target.value; };
  const nameInput = element("input", {
    value: edited.name, input: rename, "aria-label": "Suggested name", dir: "auto", required: true, pattern: ".*\\S.*",
  });
  const row = (trace) =>
    noteRow(trace, !edited.unticked.has(trace.id), (isTicked) => setMember(edited.unticked, trace.id, !isTicked));
  const form = element("form", { class: "card suggestion", "data-tone": "warn", submit },
    element("div", { class: "row" },
      badge("Suggested by a model", "warn"),
      nameInput,
      button("Dismiss", close, { class: "end" }),
      element("button", { type: "submit" }, "Confirm")),
    element("div", { class: "notes" }, traces.map(row)));
  return form;
}

/** Hides the notes that do not match the search. A ticked note stays, since it is about to be grouped. */
function filterNotes() {
  const wanted = byId("mode-search").value.toLowerCase();
  for (const row of noteRows()) {
    row.hidden = !row.querySelector("input").checked && !row.textContent.toLowerCase().includes(wanted);
  }
  const ticked = [...grouping.ticked];
  byId("group").disabled = !ticked.length;
  byId("group").textContent = ticked.length ? `Group ${number(ticked.length)}` : "Group";
  byId("ungroup").disabled = !ticked.some((id) => grouping.modeOf.get(id));
}

/** Moves the traces into `mode`, or out of any for a blank one, and calls `done` if that was saved. */
function group(ids, mode, done) {
  const traces = Object.fromEntries(ids.map((id) => [id, grouping.modeOf.get(id)]));
  inTurn(async () => {
    try {
      const { undo: token, relabelled } = await call("group", { body: { traces, mode } });
      rememberForUndo(token, `the grouping of ${pluralize(ids.length, "trace")}`, currentPlace());
      if (relabelled.length) {
        const judges = named(new Set(relabelled));
        announce(`That changed ${pluralize(relabelled.length, "label")} for ${judges}. Undo takes it back.`, "warn");
      }
      for (const id of ids) grouping.ticked.delete(id);
      done?.();
    } finally {
      await showModes();
    }
  });
}

function tickShownNotes() {
  for (const row of noteRows().filter((each) => !each.hidden)) {
    const box = row.querySelector("input");
    box.checked = true;
    grouping.ticked.add(box.value);
  }
  filterNotes();
}

function clearGroupingInputs() {
  byId("mode-name").value = "";
  byId("mode-search").value = "";
  byId("mode-name").blur();
}

byId("modes").addEventListener("input", filterNotes);
byId("tick-shown").addEventListener("click", tickShownNotes);
byId("ungroup").addEventListener("click", () => group([...grouping.ticked], ""));
byId("grouping").addEventListener("submit", (event) => {
  event.preventDefault();
  group([...grouping.ticked], byId("mode-name").value, clearGroupingInputs);
});
