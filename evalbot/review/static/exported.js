// Stands in for the server in an exported page. The traces are in the file, and the answers in the browser.

/** What `export.py` wrote. Traces share blocks, such as a system prompt, and refer to each by its index. */
const exported = JSON.parse(byId("export").textContent);
const exportedTraces = new Map(exported.traces.map((trace) => [trace.id, trace]));
const NO_ANSWER = { label: null, severity: "", note: "" };

/** Each trace's answers by judge, under the trace's id. They are read anew, since another tab may add to them. */
const storedAnswers = () => new Map(storage.get("answers", []));

function storeAnswers(id, answers) {
  storage.set("answers", [...storedAnswers().set(id, answers)]);
  storage.set("hasNewAnswers", true);
  if (storage.works) return;
  announce("This browser does not keep your answers. Press “Save answers” before you close the page.", "warn");
}

const questionsOf = (trace, judge) => trace.questions.filter((question) => !judge || question.names.includes(judge));
const tracesOf = (judge) => exported.traces.filter((trace) => questionsOf(trace, judge).length);
const blocksOf = (trace) => trace.blocks.map((index) => exported.blocks[index]);

function answeredQuestions(trace, judge, answers) {
  const own = answers.get(trace.id) ?? {};
  const withAnswer = (question) => ({ ...question, ...NO_ANSWER, ...own[question.judge], revealed: null });
  return questionsOf(trace, judge).map(withAnswer);
}

/** Whether a trace is done. Beside judges, the open question needs no answer. */
function hasAllLabels(questions) {
  return questions.every(({ judge, label }) => label || (!judge && questions.length > 1));
}

function labelsView(id, judge) {
  const questions = answeredQuestions(exportedTraces.get(id), judge, storedAnswers());
  return { id, version: JSON.stringify(questions), added_to: [], questions };
}

function exportedOverview({ judge }) {
  const answers = storedAnswers();
  const traces = tracesOf(judge).map((trace) => answeredQuestions(trace, judge, answers));
  const labelled = traces.filter(hasAllLabels);
  const failed = labelled.filter((questions) => questions.some(({ label }) => label === "fail")).length;
  return {
    rater: exported.rater,
    judges: exported.judges,
    has_open_question: false,
    uncounted: [],
    progress: { total: traces.length, fail: failed, pass: labelled.length - failed, bounds: [] },
    queues: { unlabelled: traces.length - labelled.length, all: traces.length },
  };
}

function exportedQueue({ judge, queue }) {
  const answers = storedAnswers();
  const isMember = (trace) => queue === "all" || !hasAllLabels(answeredQuestions(trace, judge, answers));
  return { ids: tracesOf(judge).filter(isMember).map(({ id }) => id) };
}

function exportedTrace({ id, judge }) {
  if (!exportedTraces.has(id)) throw new Error(`This page has no trace \`${id}\`.`);
  return { ...labelsView(id, judge), blocks: blocksOf(exportedTraces.get(id)), marks: [] };
}

function searchExported({ judge, words }) {
  const pattern = patternFor([words]);
  const answers = storedAnswers();
  const matches = (trace) => {
    const notes = answeredQuestions(trace, judge, answers).map(({ note }) => note);
    return [trace.id, ...notes, ...blocksOf(trace).map(blockText)].some((text) => pattern.test(text));
  };
  const ids = tracesOf(judge).filter(matches).map(({ id }) => id);
  return { ids: ids.toSorted((one, other) => (other === words) - (one === words)) };
}

/** Stores the responses. The token for an undo is the trace's earlier answers. */
function decideExported({ body: { id, version, judge, responses } }) {
  if (labelsView(id, judge).version !== version) {
    throw new Error(`\`${id}\` was changed in another tab. Look at it again.`);
  }
  const before = storedAnswers().get(id) ?? {};
  const after = { ...before };
  for (const [name, response] of Object.entries(responses)) {
    const { label, severity, note } = answered({ ...NO_ANSWER, ...before[name] }, response);
    after[name] = { label, severity, note };
  }
  storeAnswers(id, after);
  return { undo: { id, before }, trace: labelsView(id, judge) };
}

const EXPORTED_CALLS = {
  overview: exportedOverview,
  queue: exportedQueue,
  trace: exportedTrace,
  search: searchExported,
  decide: decideExported,
  undo: ({ token }) => storeAnswers(token.id, token.before),
};

async function call(path, request = {}) {
  return EXPORTED_CALLS[path]({ judge: state.judge, ...request });
}

/** What `answers.py` reads. It has every note, also one that was still being typed when the page was closed. */
function answersFile() {
  const stored = storedAnswers();
  const typed = typedNotes.all();
  const answers = [];
  for (const trace of exported.traces) {
    for (const question of answeredQuestions(trace, "", stored)) {
      const { judge, label, severity, asked } = question;
      const note = typed[typedNotes.key(trace, question)]?.trim() ?? question.note;
      if (label || note) answers.push({ ...asked, judge, label, severity, note });
    }
  }
  const { rater, show, offer } = exported;
  return { evalbot_answers: 1, rater, show, offer, answers };
}

/** The ids of the traces with a note for which the rater has chosen no judge. */
function idsWithUnassignedNotes() {
  const typed = typedNotes.all();
  return exported.traces.filter((trace) => typed[typedNotes.key(trace, UNCHOSEN)]?.trim()).map(({ id }) => id);
}

function nextStepElements() {
  const save = element("button", { type: "submit", click: () => leave(saveAnswersFile) }, "Save my answers");
  return [remark("Save your answers, and send that file to the person who gave you this page."), save];
}

function saveAnswersFile() {
  const file = answersFile();
  if (!file.answers.length) return hint("You have given no answer yet, so there is nothing to save.");
  const url = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  element("a", { href: url, download: exported.answers_name }).click();
  storage.set("hasNewAnswers", false);
  const saved = `Saved ${pluralize(file.answers.length, "answer")} as \`${exported.answers_name}\` in your downloads.`;
  const unassigned = idsWithUnassignedNotes();
  if (!unassigned.length) return announce(`${saved} Send that file to the person who gave you this page.`, "good");
  const lacking = `It lacks your note on ${named(unassigned)}. Choose its failure there, and save again.`;
  announce(`${saved} ${lacking}`, "warn");
}

/** Takes up the answers in a saved file, to go on in another browser. Those given here stay as they are. */
async function loadAnswersFile(file) {
  const saved = await file.text().then(JSON.parse).catch(() => null);
  if (!Array.isArray(saved?.answers)) {
    throw new Error(`\`${file.name}\` is not a file of answers. Choose one that this page saved.`);
  }
  const keyOfAsked = ({ id, text, question }, judge) => JSON.stringify([id, text, question, judge]);
  const savedAnswers = new Map(saved.answers.map((answer) => [keyOfAsked(answer, answer.judge), answer]));
  const stored = storedAnswers();
  let loaded = 0;
  for (const trace of exported.traces) {
    for (const { judge, label, note, asked } of answeredQuestions(trace, "", stored)) {
      const found = savedAnswers.get(keyOfAsked(asked, judge));
      if (!found || label || note) continue;
      const answer = { label: found.label, severity: found.severity, note: found.note };
      stored.set(trace.id, { ...stored.get(trace.id), [judge]: answer });
      loaded += 1;
    }
  }
  storage.set("answers", [...stored]);
  await openTab();
  announce(`Loaded ${number(loaded)} of the ${pluralize(saved.answers.length, "answer")} in \`${file.name}\`.`, "good");
}

byId("save-answers").addEventListener("click", ({ target }) => {
  target.blur();
  leave(saveAnswersFile);
});
byId("load-answers").addEventListener("click", () => byId("answers-file").click());
byId("answers-file").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) leave(() => loadAnswersFile(file));
});
addEventListener("beforeunload", (event) => {
  if (tasks.unfinished || (!storage.works && storage.get("hasNewAnswers"))) event.preventDefault();
});
