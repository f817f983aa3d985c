// Draws the controls beside the trace, and what is known about its labels.

/** The letters that no other action has. With Shift, a judge's key passes the trace for it. */
const JUDGE_KEYS = [..."acdeghijkovxyz"];
/** Stands in for a question, as the owner of a note that was typed before any judge was chosen. */
const UNCHOSEN = { judge: null, note: "" };

const nameOf = (question) => question.names.filter(Boolean).join(", ") || "Something else";
const hasSeveralQuestions = () => state.shown?.questions.length > 1;
const questionOf = (judge) => state.shown?.questions.find((question) => question.judge === judge);
const selectedQuestion = () => (hasSeveralQuestions() ? questionOf(state.selected) : state.shown?.questions[0]);
const noteOwner = () => selectedQuestion() ?? UNCHOSEN;
const isDisputed = (question) => !state.isBlind && Boolean(question?.revealed?.disputed);

function failureOf(question) {
  if (question.judge) return question.failure;
  return "Something is wrong that no judge looks for.";
}

/** A judge keeps its key from trace to trace, also where some judges are not asked. */
function keyOf(question) {
  if (!question.judge) return "f";
  return JUDGE_KEYS[state.overview.judges.indexOf(question.judge)];
}

const keyElement = (key) => key && element("kbd", {}, key);
const remark = (text) => text && element("p", { class: "muted small" }, prose(text));
const labelRow = (who, ...badges) => element("div", { class: "row" }, element("span", { class: "grow" }, who), badges);

/** A person's or a model's words, after an optional `lead` of evalbot's. */
function quotation(text, lead = "") {
  if (!text) return null;
  const attributes = { class: "muted small reasoning", tabindex: 0, dir: lead ? "ltr" : direction(text) };
  return element("p", attributes, lead, isolated(text));
}

function verdictElements({ judge, verdict, reasoning, held_out, settled }, question) {
  if (held_out) return remark("Verdicts on the `test` split stay hidden, so that nobody tunes a judge on them.");
  const who = question.names.length > 1 ? judge : "The judge";
  if (!verdict) return remark(`${who} has not judged this text yet. The next \`evalbot run\` will ask it.`);
  const disagrees = verdict !== question.label && badge("disagrees", "warn");
  return [labelRow(who, disagrees, badge(verdict)), quotation(reasoning), quotation(settled, "Settled: ")];
}

/** This rater's labels beside the verdicts. The server sends `revealed` only once the trace has all its labels. */
function standingElements({ questions, mode }) {
  const several = questions.length > 1;
  const raterElements = ({ name, label, note }) => [labelRow(element("code", {}, name), badge(label)), quotation(note)];
  const answerElement = (question) => {
    const who = several ? element("b", {}, nameOf(question)) : "Your label";
    return element("div", { class: "answer" },
      labelRow(who, question.severity && badge(question.severity), badge(question.label)),
      several && quotation(question.note),
      question.revealed.raters.map(raterElements),
      question.revealed.verdicts.map((verdict) => verdictElements(verdict, question)));
  };
  const answers = questions.filter((question) => question.revealed).map(answerElement);
  return [...answers, quotation(mode, "Failure mode: ")].filter(Boolean);
}

/** A tile fails the trace for a judge that has no label yet. For any other it only selects the question. */
function questionTile(question) {
  const { judge, label, severity } = question;
  const words = [
    element("b", {}, nameOf(question)),
    isDisputed(question) && badge("disagrees", "warn"),
    label && badge(severity || label),
    keyElement(keyOf(question)),
    element("small", { dir: direction(failureOf(question)) }, failureOf(question)),
  ];
  const choose = () => {
    if (questionOf(judge)?.label) select(judge);
    else answerFor(judge, "fail");
  };
  return button(words, choose, {
    "data-judge": judge,
    "data-tone": label ?? "",
    "aria-current": judge === state.selected,
    "aria-label": label ? `Select ${nameOf(question)} (now ${label})` : `Fail for ${nameOf(question)}`,
  });
}

function taskElement(questions) {
  const [first] = questions;
  if (questions.length > 1) return element("p", {}, "Choose any failures, then pass the rest.");
  if (first.failure) return element("p", {}, "Fail if: ", isolated(first.failure));
  if (first.judge) return element("p", {}, `Does it pass ${nameOf(first)}?`);
  return element("p", {}, "Is this trace acceptable?");
}

function passWords(questions) {
  if (questions.length === 1) return "Pass";
  if (questions.every((question) => question.label || !question.judge)) return "Keep these labels";
  if (questions.some((question) => question.label)) return "Pass the rest";
  return "Pass for all";
}

/** Brings the controls in line with the trace on screen. */
function showControls() {
  const trace = state.shown;
  const question = selectedQuestion();
  byId("labelling").classList.toggle("idle", !trace);
  byId("labelling").classList.toggle("disputed", Boolean(trace?.questions.some(isDisputed)));
  redraw("standing", trace && !state.isBlind && standingElements(trace));
  showDispute(question);
  if (!trace) return;
  showQuestions(trace.questions);
  showSelected(question);
  const note = typedNotes.get(trace, noteOwner()) ?? noteOwner().note;
  if (byId("note").value !== note) byId("note").value = note;
  byId("note").placeholder = question ? "Note what went wrong" : "Note, then choose its failure";
}

function showQuestions(questions) {
  const several = questions.length > 1;
  const legendLine = (question) => {
    const failure = failureOf(question);
    return element("p", {}, element("b", {}, nameOf(question)), failure && [": ", isolated(failure)]);
  };
  redraw("question", taskElement(questions));
  redraw("asked", taskElement(questions), several && questions.map(legendLine));
  redraw("questions", several && questions.map(questionTile));
  redraw("pass", element("span", {}, passWords(questions)), keyElement("p"));
  redraw("fail", element("span", {}, questions[0].label === "fail" ? "Failed. Next" : "Fail"), keyElement("f"));
  byId("fail").hidden = several;
}

function showDispute(question) {
  byId("settling").hidden = !isDisputed(question);
  byId("new-mode").hidden = !state.newFailure || state.newFailure.judge !== question?.judge;
  const name = state.newFailure?.name ?? "";
  if (byId("new-mode").value !== name) byId("new-mode").value = name;
  if (!isDisputed(question)) return;
  const differs = ({ verdict }) => verdict && verdict !== question.label;
  const { judge, verdict, reasoning } = question.revealed.verdicts.find(differs);
  const sentence = `You said ${question.label}, and \`${judge}\` says ${verdict}.`;
  redraw("dispute", element("p", {}, prose(sentence)), quotation(reasoning));
}

function showSelected(question) {
  byId("severities").hidden = !question;
  redraw("selected", question && hasSeveralQuestions() && selectedElements(question));
  for (const choice of byId("severities").children) {
    choice.setAttribute("aria-pressed", question?.label === "fail" && choice.dataset.severity === question.severity);
  }
}

/** Says which judge is selected, with a button that gives it the other label. */
function selectedElements(question) {
  const heading = element("span", { class: "grow small" }, "For ", element("b", {}, nameOf(question)));
  if (question.label === "pass") return [heading, button("Fail instead", () => answerFor(state.selected, "fail"))];
  const words = [element("span", {}, "Pass instead"), keyOf(question) && keyElement(`⇧${keyOf(question)}`)];
  return [heading, button(words, () => answerFor(state.selected, "pass"))];
}

/** Shows the verdicts on the trace that the rater has just labelled and left. */
function showPrevious() {
  const trace = state.lastSaved;
  const standing = trace && trace.id !== state.ids[state.position] ? standingElements(trace) : [];
  redraw("previous", standing.length && [element("h3", {}, "Just saved: ", element("code", {}, trace.id)), standing]);
}

/** What the labels show about each judge. Judges of which the same holds share a sentence. */
function boundElements(bounds) {
  const byText = Map.groupBy(bounds, ({ text }) => text);
  return [...byText].map(([text, alike]) => {
    if (byText.size === 1) return remark(text);
    return remark(`${named(alike.map(({ judge }) => judge))}: ${text}`);
  });
}

function showProgress({ progress, uncounted }) {
  const done = progress.fail + progress.pass;
  const counts = element("div", { class: "row" },
    element("b", {}, `${number(done)} of ${number(progress.total)} labelled`),
    element("small", {}, `${number(progress.fail)} fail · ${number(progress.pass)} pass`));
  const bar = element("progress", { max: progress.total, value: done, "aria-label": "Labelled" });
  const notCounted = `The gate ignores your labels until \`label\` in the config also lists ${named(uncounted)}.`;
  redraw("counts", counts, bar, uncounted.length && remark(notCounted));
  redraw("bounds", boundElements(progress.bounds));
  byId("bounds").parentElement.hidden = !progress.bounds.length;
}
