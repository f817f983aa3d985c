// What a rater can do to the trace on screen. Each action becomes responses, which `saving.js` saves.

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
