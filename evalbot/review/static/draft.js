// The dialog that turns a failure mode into a draft judge.

const draftForm = byId("drafting").querySelector("form");
const draftError = draftForm.querySelector(".notice");
/** How many `failures` and `passes` the server would label for the mode in the dialog. */
let draftCounts;

async function offerDraft({ name, traces }) {
  draftCounts = await call("draft", { mode: name });
  const fields = draftForm.elements;
  fields.mode.value = name;
  fields.name.value = name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  fields.failure.value = name;
  fields.severity.value = SEVERITIES.find((worst) => traces.some(({ severity }) => severity === worst)) ?? "RISKY";
  fields.model.value = draftCounts.model;
  fields.with_passes.checked = true;
  byId("draft-passes").parentElement.hidden = !draftCounts.passes;
  const cleared = pluralize(draftCounts.passes, "trace");
  byId("draft-passes").textContent = `Pass the ${cleared} in which I found nothing wrong at all`;
  draftError.hidden = true;
  showDraftCounts();
  byId("drafting").showModal();
}

function showDraftCounts() {
  const { failures } = draftCounts;
  const passes = draftForm.elements.with_passes.checked ? draftCounts.passes : 0;
  const counts = `${pluralize(failures + passes, "label")}: ${number(failures)} fail and ${number(passes)} pass`;
  byId("draft-counts").textContent = `This writes ${counts}. The other traces wait in Unlabelled.`;
}

async function createDraft(body) {
  // A second press of the button finds the dialog closed.
  if (!byId("drafting").open) return;
  try {
    const { shown, undo: token } = await call("draft", { body });
    rememberForUndo(token, `the draft of \`${body.name}\``, currentPlace());
    byId("drafting").close();
    const next = `Write its rubric in \`judges/${body.name}.md\`, and then run \`evalbot run\`.`;
    announce(`Drafted \`${body.name}\`, which sees ${named(shown)}. ${next}`, "good");
    await showModes();
  } catch (error) {
    draftError.replaceChildren(...prose(error.message));
    draftError.hidden = false;
  }
}

byId("cancel-draft").addEventListener("click", () => byId("drafting").close());
draftForm.elements.with_passes.addEventListener("input", showDraftCounts);
draftForm.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = { ...Object.fromEntries(new FormData(draftForm)), with_passes: draftForm.elements.with_passes.checked };
  inTurn(() => createDraft(body));
});
