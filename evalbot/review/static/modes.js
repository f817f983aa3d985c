const noteRows = () => [...byId("mode-list").querySelectorAll(".note-row")];
const ticked = (within) => [...within.querySelectorAll(".note-row:not([hidden]) input:checked")];
const dismissed = new Set();

async function showModes() {
  const { modes, suggestions } = await call("modes");
  const empty = element("p", { class: "card muted" }, "Traces that you fail appear here, with their notes.");
  byId("suggestions").replaceChildren(...suggestions.filter(({ name }) => !dismissed.has(name)).map(suggestionElement));
  byId("mode-list").replaceChildren(...(modes.length ? modes.map(modeElement) : [empty]));
  redraw("mode-names", modes.map(({ name }) => element("option", { value: name })));
  filterNotes();
}

function notesElement(traces, mode, checked = false) {
  const row = ({ id, note, severity }) =>
    element("label", { class: "note-row" },
      element("input", { type: "checkbox", value: id, "data-mode": mode, checked }),
      element("span", { class: note ? "grow text" : "grow muted", dir: "auto" }, note || "No note"),
      severity && badge(severity),
      button(id, () => inTurn(() => open("all", id)), { class: "link" }));
  return element("div", { class: "notes" }, traces.map(row));
}

function modeElement(mode) {
  return element("section", { class: "card" },
    element("div", { class: "row" },
      element("h2", { dir: "auto" }, mode.name || "Not grouped yet"),
      badge(counted(mode.traces.length, "trace")),
      mode.judge
        ? element("small", { class: "end" }, prose(`A trace grouped here fails \`${mode.judge}\`, and loses that label if it leaves.`))
        : mode.name && button("Draft a judge", () => offerDraft(mode), { class: "end" })),
    notesElement(mode.traces, mode.name));
}

function suggestionElement({ name, traces }) {
  const input = element("input", { value: name, "aria-label": "Suggested name", dir: "auto", required: true, pattern: ".*\\S.*" });
  const dismiss = () => dismissed.add(name) && form.remove();
  const submit = (event) => {
    event.preventDefault();
    group(ticked(form), input.value, () => dismissed.add(name));
  };
  const form = element("form", { class: "card suggestion", "data-tone": "warn", submit },
    element("div", { class: "row" },
      badge("Suggested by a model", "warn"), input,
      button("Dismiss", dismiss, { class: "end" }), element("button", { type: "submit" }, "Confirm")),
    notesElement(traces, "", true));
  return form;
}

function filterNotes() {
  const wanted = byId("mode-search").value.toLowerCase();
  for (const row of noteRows()) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  const boxes = ticked(byId("mode-list"));
  Object.assign(byId("group"), { disabled: !boxes.length, textContent: boxes.length ? `Group ${boxes.length}` : "Group" });
  byId("ungroup").disabled = !boxes.some((box) => box.dataset.mode);
}

function group(boxes, mode, done) {
  const traces = Object.fromEntries(boxes.map((box) => [box.value, box.dataset.mode]));
  inTurn(async () => {
    try {
      const { undo, relabelled } = await call("group", { body: { traces, mode } });
      if (undo) state.history.push({ undo, place: currentPlace() });
      const judges = [...new Set(relabelled)].join("`, `");
      if (judges) announce(`That changed ${counted(relabelled.length, "label")} for \`${judges}\`. Undo takes it back.`, "warn");
      done?.();
    } finally {
      await showModes();
    }
  });
}

byId("modes").addEventListener("input", filterNotes);
byId("tick-shown").addEventListener("click", () => {
  for (const row of noteRows()) row.querySelector("input").checked = !row.hidden;
  filterNotes();
});
byId("ungroup").addEventListener("click", () => group(ticked(byId("mode-list")), ""));
byId("grouping").addEventListener("submit", (event) => {
  event.preventDefault();
  group(ticked(byId("mode-list")), byId("mode-name").value, () => {
    byId("mode-name").value = byId("mode-search").value = "";
    byId("mode-name").blur();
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
    model: state.overview.model,
  };
  for (const [field, value] of Object.entries(values)) draftForm.elements[field].value = value;
  // A pass with no judge in mind clears every failure. One judge's pass says nothing of the others.
  draftForm.elements.with_passes.checked = !state.overview.judges.length || state.overview.has_open_question;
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
      await showModes();
    } catch (error) {
      draftError.replaceChildren(...prose(error.message));
      draftError.hidden = false;
    }
  });
});
