// Turns a rater's actions into responses, and saves them. A response is what `decisions.py` takes.

/** The question as it will be once `response` is saved, as far as the page can tell. */
function answered(question, response = {}) {
  let label = response.label ?? question.label;
  if (response.settle === "new failure") label = "pass";
  if (response.settle === "label wrong") label = question.label === "fail" ? "pass" : "fail";
  const severity = label === "fail" ? response.severity ?? question.severity : "";
  const revealed = response.label || response.settle ? null : question.revealed;
  return { ...question, label, severity, revealed, note: response.note ?? question.note };
}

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
      const before = { questions: trace.questions, place: currentPlace(), selected, newFailure, failures: tasks.failures };
      startSaving({ trace, responses, confirms, before });
    }
  }
  if (step) goTo(state.position + step);
  else if (trace) showControls();
}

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
  throw new Error(`Not saved: \`${[...tasks.notSaved].join("`, `")}\`. ${error.message}`);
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
      // Where the trace is still on screen, its keys must work again.
      if (state.tab !== "modes" && byId("trace-id")?.textContent === trace?.id) state.shown ??= trace;
    }
  });
}

function move(step) {
  if (step < 0 && state.position === 0) return hint("This is the first trace in the queue.");
  if (step > 0 && isAtEndOfQueue()) return hint("This is the end of the queue.");
  decide({}, { step });
}

/** Shows a judge's question, and changes no label. */
function select(judge) {
  if (!state.shown) return;
  state.selected = judge;
  assignNote(questionOf(judge));
  showControls();
}

/** Answers one of several questions. The page stays, for a severity, a note and the other questions. */
function answerFor(judge, label) {
  const question = questionOf(judge);
  if (!question) return;
  state.selected = judge;
  state.awaitsJudge = false;
  assignNote(question);
  if (question.label !== label) return decide({ [judge]: { label } });
  hint(`\`${nameOf(question)}\` is selected. Its label was ${label} already.`);
  decide({});
}

function askForJudge() {
  state.awaitsJudge = true;
  const keys = state.shown.questions.filter(keyOf).map((question) => `\`${keyOf(question)}\` for ${nameOf(question)}`);
  hint(`Which failure? Press ${keys.join(", ")}, or Esc to cancel.`);
}

/** Fails the trace, and stays, so that a note lands on it. On a trace that has failed, it moves on. */
function fail() {
  if (hasSeveralQuestions()) return askForJudge();
  const { judge, label } = selectedQuestion();
  if (label === "fail") decide({}, { step: 1, confirms: true });
  else decide({ [judge]: { label: "fail" } }, { confirms: true });
}

function failAs(severity) {
  const question = selectedQuestion();
  if (!question) return askForJudge();
  decide({ [question.judge]: { label: "fail", severity } }, { confirms: !hasSeveralQuestions() });
}

function pass() {
  const { questions } = state.shown;
  const moveOn = { step: 1, confirms: true };
  if (questions.length === 1) return decide({ [questions[0].judge]: { label: "pass" } }, moveOn);
  if (state.awaitsJudge) return askForJudge();
  if (unassignedNote() && !questionOf("")) {
    return hint("Nothing was passed, because your note is for no judge yet. Choose its failure, or clear the note.");
  }
  // The open question gets a pass only if nothing at all is wrong.
  const isClean = questions.every(({ label }) => label !== "fail") && !state.newFailure?.name.trim();
  const responses = {};
  for (const { judge, label } of questions) {
    if (!label && (judge || isClean)) responses[judge] = { label: "pass" };
  }
  decide(responses, moveOn);
}

const NO_DISPUTE = "That key settles a disagreement with a judge, and none is selected.";

/** Saves the responses, and goes to the trace's next disagreement or else to the next trace. */
function finishDispute(responses) {
  const question = selectedQuestion();
  const next = state.shown.questions.find((other) => other !== question && isDisputed(other));
  decide(responses, { step: next ? 0 : 1 });
  if (next && !isDisputed(questionOf(question.judge))) select(next.judge);
}

function settle(how) {
  const question = selectedQuestion();
  if (!isDisputed(question)) return hint(NO_DISPUTE);
  finishDispute({ [question.judge]: { settle: how } });
}

function startNewFailure() {
  const question = selectedQuestion();
  if (!isDisputed(question)) return hint(NO_DISPUTE);
  // This saves a name that was typed for another judge.
  if (state.newFailure?.judge !== question.judge) decide({});
  state.newFailure ??= { judge: question.judge, name: "" };
  showControls();
  byId("new-mode").focus();
}

function saveNewFailure() {
  if (!state.shown) return;
  if (state.newFailure?.name.trim()) finishDispute({});
  else hint("The new kind of failure has no name yet.");
}

function cancelNewFailure() {
  state.newFailure = null;
  showControls();
}

function saveNote() {
  if (unassignedNote()) hint("Now choose the failure that your note is about.");
  decide({});
}

function cancelNote() {
  if (state.shown) typedNotes.drop(state.shown, noteOwner());
  showControls();
}

function onEnterOrEscape(input, submit, cancel) {
  input.addEventListener("keydown", (event) => {
    const action = { Enter: submit, Escape: cancel }[event.key];
    if (!action || event.isComposing || event.shiftKey) return;
    event.preventDefault();
    input.blur();
    action();
  });
}

onEnterOrEscape(byId("note"), saveNote, cancelNote);
onEnterOrEscape(byId("new-mode"), saveNewFailure, cancelNewFailure);
byId("note").addEventListener("input", ({ target }) => {
  if (state.shown) typedNotes.set(state.shown, noteOwner(), target.value);
});
byId("new-mode").addEventListener("input", ({ target }) => {
  if (state.newFailure) state.newFailure.name = target.value;
});
