// Saves a rater's responses behind the page, with whatever they typed. A response is what `decisions.py` takes.

/** The question as it will be once `response` is saved, as far as the page can tell. */
function answered(question, response = {}) {
  let label = response.label ?? question.label;
  if (response.settle === "new failure") label = "pass";
  if (response.settle === "label wrong") label = question.label === "fail" ? "pass" : "fail";
  const severity = label === "fail" ? response.severity ?? question.severity : "";
  const revealed = response.label || response.settle ? null : question.revealed;
  return { ...question, label, severity, revealed, note: response.note ?? question.note };
}

/** The note that was typed on this trace before any judge was chosen. */
const unassignedNote = () => state.shown && typedNotes.get(state.shown, UNCHOSEN)?.trim();

/** Gives the note that was typed before any judge was chosen to this question. */
function assignNote(question) {
  const note = unassignedNote();
  typedNotes.drop(state.shown, UNCHOSEN);
  if (!note) return;
  const earlier = typedNotes.get(state.shown, question) ?? question.note;
  typedNotes.set(state.shown, question, `${earlier}\n${note}`.trim());
}

/** On leaving a trace, a note for no judge goes to the open question. Where there is none, it stays unsaved. */
function placeUnassignedNote() {
  if (!unassignedNote()) return;
  if (questionOf("")) assignNote(questionOf(""));
  else hint(`Your note on \`${state.shown.id}\` is not saved, because you chose no judge for it. It waits there.`);
}

/** Adds the notes that were typed on this trace to the responses. */
function addTypedNotes(trace, responses) {
  for (const question of trace.questions) {
    const note = typedNotes.get(trace, question)?.trim();
    if (note === question.note && !trace.saving) typedNotes.drop(trace, question);
    else if (note !== undefined) responses[question.judge] = { ...responses[question.judge], note };
  }
}

/** Adds a typed name of a new failure to the responses. Returns false if they contradict it. */
function addNewFailure(responses) {
  const name = state.newFailure?.name.trim();
  if (name) {
    const { judge } = state.newFailure;
    if (responses[judge]?.settle || responses[judge]?.label === "fail") {
      hint("Nothing was changed, because you typed a new kind of failure. Press Enter in it to save it, or clear it.");
      return false;
    }
    responses[judge] = { ...responses[judge], settle: "new failure", mode: name };
  }
  state.newFailure = null;
  return true;
}

/**
 * Saves `responses`, and whatever was typed, for the trace on screen. Then it moves `step` traces on, at once.
 * With `confirms`, the rater has read the trace and stands by its labels.
 */
function decide(responses, { step = 0, confirms = false } = {}) {
  const trace = state.shown;
  if (trace) {
    const { selected, newFailure } = state;
    if (!addNewFailure(responses)) return;
    if (step) placeUnassignedNote();
    addTypedNotes(trace, responses);
    if (Object.keys(responses).length || (confirms && trace.second_look)) {
      const { failures } = tasks;
      const before = { questions: trace.questions, place: currentPlace(), selected, newFailure, failures };
      startSaving({ trace, responses, confirms, before });
    }
  }
  if (step) goTo(state.position + step);
  else if (trace) showControls();
}

/** Shows the change at once, and puts its save in line. */
function startSaving(change) {
  const { trace, responses } = change;
  trace.questions = trace.questions.map((question) => answered(question, responses[question.judge]));
  trace.saving = change;
  inTurn(() => save(change).catch((error) => returnToUnsaved(change, error)));
}

async function save(change) {
  const { trace, responses, confirms } = change;
  const { place } = change.before;
  const body = { id: trace.id, version: trace.version, judge: place.judge, responses, confirms };
  const reply = await call("decide", { body, queue: place.tab });
  trace.version = reply.trace.version;
  for (const question of trace.questions) {
    if (typedNotes.get(trace, question)?.trim() === responses[question.judge]?.note) typedNotes.drop(trace, question);
  }
  if (tasks.notSaved.delete(trace.id) && !tasks.notSaved.size) redraw("alerts");
  rememberForUndo(reply.undo, `your last change to \`${trace.id}\``, place);
  // While a later save of this trace is on its way, the page knows more than this reply does.
  if (trace.saving !== change) return;
  Object.assign(trace, reply.trace, { saving: null });
  fetched.set(trace.id, Promise.resolve(trace));
  if (state.shown?.id === trace.id) {
    Object.assign(state.shown, reply.trace);
    showControls();
  }
  state.lastSaved = trace;
  showPrevious();
}

/** Returns to the first trace that could not be saved, as the file has it or else as it was read. */
async function returnToUnsaved({ trace, before }, error) {
  tasks.notSaved.add(trace.id);
  if (before.failures === tasks.failures) {
    state.shown = null;
    const asRead = { ...trace, questions: before.questions, saving: null };
    const { judge, tab } = before.place;
    fetched.set(trace.id, call("trace", { id: trace.id, judge, queue: tab }).catch(() => asRead));
    await returnTo(before.place);
    tasks.failures += 1;
    state.selected = before.selected ?? state.selected;
    if (isDisputed(selectedQuestion())) state.newFailure = before.newFailure;
    showControls();
  } else if (state.shown?.id !== trace.id) {
    fetched.delete(trace.id);
  }
  throw new Error(`Not saved: ${named(tasks.notSaved)}. ${error.message}`);
}

/** Saves what was typed on the trace, and runs `then` unless that fails. */
function leave(then) {
  const { failures } = tasks;
  placeUnassignedNote();
  decide({});
  const trace = state.shown;
  state.shown = null;
  inTurn(async () => {
    if (failures !== tasks.failures) return;
    try {
      await then();
    } finally {
      resumeIfShown(trace);
    }
  });
}

/** Makes the keys work again on a trace that the page did not leave after all. */
function resumeIfShown(trace) {
  if (state.tab !== "modes" && byId("trace-id")?.textContent === trace?.id) state.shown ??= trace;
}
