const SEVERITIES = ["FATAL", "RISKY", "MISSED", "HARMLESS"];

/** Counts the times that a failed save took the page back to its trace. */
let setbacks = 0;

/** The question as it will be once `response` is saved, as far as the page can tell. */
function answered(question, response = {}) {
  const label = response.label ?? question.label;
  const severity = label === "fail" ? response.severity ?? question.severity : "";
  const revealed = response.label || response.settle ? null : question.revealed;
  return { ...question, label, severity, note: response.note ?? question.note, revealed };
}

/** Gives a note that was typed for no judge to these questions. */
function assignNote(questions) {
  const note = typedNotes.get(state.shown, UNCHOSEN)?.trim();
  typedNotes.drop(state.shown, UNCHOSEN);
  for (const question of note ? questions : []) {
    const earlier = typedNotes.get(state.shown, question) ?? question.note;
    typedNotes.set(state.shown, question, `${earlier}\n${note}`.trim());
  }
}

/** Saves `responses` and any typed notes for the trace on screen, and moves `step` traces on at once. */
function decide(responses, step, confirms = false) {
  const trace = state.shown;
  if (trace && step) assignNote(trace.questions);
  for (const question of trace?.questions ?? []) {
    const note = typedNotes.get(trace, question)?.trim();
    if (note === question.note && !trace.saving) typedNotes.drop(trace, question);
    else if (note !== undefined) responses[question.judge] = { ...responses[question.judge], note };
  }
  if (trace && (Object.keys(responses).length || (confirms && trace.second_look))) {
    const change = { trace, responses, confirms, before: trace.questions, place: currentPlace(), selected: state.selected, setbacks };
    trace.questions = trace.questions.map((question) => answered(question, responses[question.judge]));
    trace.saving = change;
    inTurn(() => save(change).catch((error) => takeBack(change, error)));
  }
  if (step) goTo(state.position + step);
  else if (trace) showControls();
}

async function save(change) {
  const { trace, responses, confirms, place } = change;
  const reply = await call("decide", { body: { id: trace.id, version: trace.version, judge: place.judge, responses, confirms } });
  trace.version = reply.trace.version;
  for (const question of trace.questions) {
    if (typedNotes.get(trace, question)?.trim() === responses[question.judge]?.note) typedNotes.drop(trace, question);
  }
  if (notSaved.delete(trace.id) && !notSaved.size) redraw("alerts");
  if (reply.undo) state.history.push({ undo: reply.undo, place });
  // While a later save of this trace is on its way, the page knows more than this reply does.
  if (trace.saving !== change) return;
  fetched.set(trace.id, Promise.resolve(Object.assign(trace, reply.trace, { saving: null })));
  if (state.shown?.id === trace.id) {
    Object.assign(state.shown, reply.trace);
    showControls();
  }
  showPrevious(trace);
}

/** Returns to the first trace that could not be saved, as the file has it or else as it was read. */
async function takeBack({ trace, before, place, selected, setbacks: seen }, error) {
  notSaved.add(trace.id);
  if (seen === setbacks) {
    state.shown = null;
    const asRead = { ...trace, questions: before, saving: null };
    fetched.set(trace.id, call("trace", { id: trace.id, judge: place.judge }).catch(() => asRead));
    await returnTo(place);
    setbacks += 1;
    state.selected = selected ?? state.selected;
    showControls();
  } else if (state.shown?.id !== trace.id) fetched.delete(trace.id);
  throw new Error(`Not saved: \`${[...notSaved].join("`, `")}\`. ${error.message}`);
}

/** Whatever leaves a trace saves its notes first, and stays if that fails. */
function leave(then) {
  const seen = setbacks;
  if (state.shown) assignNote(state.shown.questions);
  decide({}, 0);
  const trace = state.shown;
  state.shown = null;
  inTurn(async () => {
    try {
      if (seen === setbacks) await then();
    } catch (error) {
      // The trace is still on screen, so its keys must work again.
      if (byId("trace-id")?.textContent === trace?.id) state.shown ??= trace;
      throw error;
    }
  });
}

/** A note that is being typed stays with its trace, unsaved. */
function undo() {
  state.shown = null;
  inTurn(async () => {
    const last = state.history.pop();
    try {
      if (last) await call(`undo/${last.undo}`, { body: {} });
      fetched.clear();
    } finally {
      await returnTo(last?.place ?? currentPlace());
    }
  });
}

/** With one question, an answer finishes the trace. With several, the page stays for the others. */
function answer(response) {
  const question = selectedQuestion();
  if (question) decide({ [question.judge]: response }, hasSeveralQuestions() ? 0 : 1, !hasSeveralQuestions());
}

function answerFor(judge, label) {
  const question = state.shown?.questions.find((each) => each.judge === judge);
  if (!question) return;
  state.selected = judge;
  assignNote([question]);
  if (question.label === label) decide({}, 0);
  else answer({ label });
}

function pass() {
  if (!hasSeveralQuestions()) return answer({ label: "pass" });
  const { questions } = state.shown;
  // The question with no judge gets a pass only if nothing at all is wrong.
  const isClean = questions.every(({ label }) => label !== "fail");
  const open = questions.filter(({ judge, label }) => !label && (judge || isClean));
  decide(Object.fromEntries(open.map(({ judge }) => [judge, { label: "pass" }])), 1, true);
}

function settle(how, more) {
  const question = selectedQuestion();
  if (!question?.revealed?.disputed) return;
  const next = state.shown.questions.find((other) => other !== question && other.revealed?.disputed);
  state.selected = next?.judge ?? state.selected;
  decide({ [question.judge]: { settle: how, ...more } }, next ? 0 : 1);
}

function onEnter(input, submit, cancel) {
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    input.blur();
    (event.key === "Enter" ? submit : cancel)(input.value.trim());
  });
}

function cancelNote() {
  if (state.shown) typedNotes.drop(state.shown, noteOwner());
  showControls();
}

onEnter(byId("note"), () => decide({}, 0), cancelNote);
onEnter(byId("new-mode"), (mode) => mode && settle("new failure", { mode }), showControls);
byId("note").addEventListener("input", ({ target }) => {
  if (state.shown) typedNotes.set(state.shown, noteOwner(), target.value);
});
