const noteRows = () => [...byId("mode-list").querySelectorAll(".note-row")];
const ticked = () => [...byId("mode-list").querySelectorAll("input:checked")];

async function showModes() {
  const { modes } = await call("modes");
  const empty = element("p", { class: "card finished muted" }, "The traces that you fail appear here, with their notes.");
  byId("mode-list").replaceChildren(...(modes.length ? modes.map(modeElement) : [empty]));
  byId("mode-names").replaceChildren(...modes.map(({ name }) => element("option", { value: name })));
  filterNotes();
}

function modeElement(mode) {
  const rows = mode.traces.map(({ id, note, severity }) =>
    element("label", { class: "note-row" },
      element("input", { type: "checkbox", value: id, "data-mode": mode.name }),
      element("span", { class: note ? "grow" : "grow muted" }, note || "No note"),
      severity && badge(severity),
      element("button", { type: "button", class: "link", click: () => openTrace(id) }, id)));
  return element("section", { class: "card" },
    element("div", { class: "row" },
      element("h2", {}, mode.name || "Not grouped yet"),
      badge(counted(mode.traces.length, "trace")),
      mode.name && element("button", { type: "button", class: "end", click: () => offerDraft(mode) }, "Draft a judge")),
    element("div", { class: "notes" }, rows));
}

function openTrace(id) {
  const ids = state.overview.queues.all;
  inTurn(() => returnTo({ judge: state.judge, tab: "all", ids, position: ids.indexOf(id) }));
}

function filterNotes() {
  const wanted = byId("mode-search").value.toLowerCase();
  for (const row of noteRows()) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  showGroupButton();
}

function showGroupButton() {
  const count = ticked().length;
  byId("group").disabled = !count;
  byId("group").textContent = !count ? "Group" : `${byId("mode-name").value.trim() ? "Group" : "Ungroup"} ${count}`;
}

byId("modes").addEventListener("input", filterNotes);
byId("tick-shown").addEventListener("click", () => {
  for (const row of noteRows()) row.querySelector("input").checked = !row.hidden;
  showGroupButton();
});
byId("grouping").addEventListener("submit", (event) => {
  event.preventDefault();
  const traces = Object.fromEntries(ticked().map((box) => [box.value, box.dataset.mode]));
  const body = { traces, mode: byId("mode-name").value };
  inTurn(async () => {
    try {
      const { undo } = await call("group", { body });
      if (undo) state.history.push({ undo, judge: state.judge, tab: "modes", ids: [] });
      event.target.reset();
    } finally {
      await showModes();
    }
  });
});

const draftForm = byId("drafting").querySelector("form");
const draftError = draftForm.querySelector(".notice");

function offerDraft({ name, traces }) {
  const values = {
    mode: name,
    name: name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, ""),
    failure: name,
    severity: SEVERITIES.find((worst) => traces.some(({ severity }) => severity === worst)) ?? "RISKY",
    model: state.overview.model ?? "gpt-5-mini",
  };
  for (const [field, value] of Object.entries(values)) draftForm.elements[field].value = value;
  // A pass with no judge in mind clears every failure. One judge's pass says nothing of the others.
  draftForm.elements.with_passes.checked = !state.judge;
  draftError.hidden = true;
  byId("drafting").showModal();
}

draftForm.querySelector("button").addEventListener("click", () => byId("drafting").close());
draftForm.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = { ...Object.fromEntries(new FormData(draftForm)), with_passes: draftForm.elements.with_passes.checked };
  inTurn(async () => {
    try {
      const { shown } = await call("draft", { body });
      byId("drafting").close();
      const next = `Write its rubric in \`judges/${body.name}.md\`, then \`evalbot run\`.`;
      announce(`Drafted \`${body.name}\`, which sees \`${shown.join("`, `")}\`. ${next}`, "good");
    } catch (error) {
      draftError.replaceChildren(...prose(error.message));
      draftError.hidden = false;
    }
  });
});
