/** The letters that no other action has. With Shift, a judge's key passes the trace for it. */
const JUDGE_KEYS = [..."acdeghijkorvxyz"];

const says = (who, label, ...rest) =>
  element("div", { class: "row" }, element("span", { class: "grow" }, who), rest, badge(label));
const aside = (text) => text && element("p", { class: "muted small" }, prose(text));
const quoted = (text) => text && element("p", { class: "muted small reasoning", tabindex: 0, dir: "auto" }, text);

const nameOf = (question) => question.names.filter(Boolean).join(", ") || "Something else";
const failureOf = (question) => question.failure || (question.judge ? "" : "Something is wrong that no judge looks for.");
const hasSeveralQuestions = () => state.shown?.questions.length > 1;
const selectedQuestion = () =>
  state.shown?.questions.find((question) => !hasSeveralQuestions() || question.judge === state.selected);
/** Holds a note that was typed before any judge was chosen. */
const UNCHOSEN = { judge: null, note: "" };
const noteOwner = () => selectedQuestion() ?? UNCHOSEN;

/** A judge keeps its key from trace to trace, also where some judges are not asked. */
function keyOf(question) {
  const { judges } = state.overview;
  return question.judge ? JUDGE_KEYS[judges.indexOf(question.judge)] : "f";
}

function verdictElements({ judge, verdict, reasoning, held_out, settled }, { label, names }) {
  const who = names.length > 1 ? judge : "The judge";
  const absent = held_out ? "Verdicts on the `test` split stay hidden." : `${who} has no current verdict.`;
  return [
    verdict ? says(who, verdict, verdict !== label && badge("disagrees", "warn")) : aside(absent),
    quoted(reasoning),
    quoted(settled && `Settled: ${settled}`),
  ];
}

/** The server sends `revealed` only once this rater has given the trace all its labels. */
function standingElements({ questions, mode }) {
  const several = questions.length > 1;
  const answers = questions.filter((question) => question.revealed).map((question) => {
    const { label, severity, note, revealed } = question;
    return element("div", { class: "answer" },
      says(several ? element("b", {}, nameOf(question)) : "Your label", label, severity && badge(severity)),
      several && quoted(note),
      revealed.raters.flatMap((rater) => [says(element("code", {}, rater.name), rater.label), quoted(rater.note)]),
      revealed.verdicts.flatMap((verdict) => verdictElements(verdict, question)));
  });
  return [...answers, quoted(mode && `Failure mode: ${mode}`)].filter(Boolean);
}

function questionButton(question) {
  const { judge, label, severity } = question;
  const words = [
    element("b", {}, nameOf(question)), label && badge(severity || label),
    keyOf(question) && element("kbd", {}, keyOf(question)), element("small", { dir: "auto" }, failureOf(question)),
  ];
  return button(words, () => answerFor(judge, "fail"), {
    "data-judge": judge, "data-tone": label ?? "", "aria-current": judge === state.selected,
    "aria-label": `Fail for ${nameOf(question)}${label ? ` (now ${label})` : ""}`,
  });
}

function passWords({ questions }) {
  const open = questions.filter((question) => question.judge && !question.label).length;
  if (questions.length === 1) return "Pass";
  return !open ? "Keep these labels" : questions.some((question) => question.label) ? "Pass the rest" : "Pass for all";
}

function showControls() {
  const [trace, question, several] = [state.shown, selectedQuestion(), hasSeveralQuestions()];
  const focused = document.activeElement.dataset.judge;
  byId("labelling").classList.toggle("idle", !trace);
  redraw("standing", trace && standingElements(trace));
  byId("settling").hidden = !question?.revealed?.disputed;
  byId("new-mode").hidden = true;
  if (!trace) return;

  const [first] = trace.questions;
  const alone = first.failure ? `Fail if: ${first.failure}` : first.judge ? `Does it pass ${nameOf(first)}?` : "Is this trace acceptable?";
  const line = (...words) => element("p", { dir: "auto" }, words);
  const task = several ? "Choose each failure, then pass the rest." : alone;
  const asked = (each) => line(element("b", {}, nameOf(each)), failureOf(each) && `: ${failureOf(each)}`);
  redraw("question", line(task));
  redraw("asked", line(task), several && trace.questions.map(asked));
  redraw("questions", several && trace.questions.map(questionButton));
  [...byId("questions").children].find((each) => each.dataset.judge === focused)?.focus();
  redraw("pass", element("span", {}, passWords(trace)), element("kbd", {}, "p"));
  byId("fail").hidden = several;
  byId("severities").hidden = byId("selected").hidden = !question;
  if (question) showSelected(question, several);
  const note = typedNotes.get(trace, noteOwner()) ?? noteOwner().note;
  if (byId("note").value !== note) byId("note").value = note;
  byId("note").placeholder = question ? "Note what went wrong" : "Note, then choose its failure";
}

function showSelected(question, several) {
  const against = question.revealed?.verdicts.find(({ verdict }) => verdict && verdict !== question.label);
  redraw("dispute", against && [element("p", {}, prose(`You said ${question.label}, and \`${against.judge}\` says ${against.verdict}.`)), quoted(against.reasoning)]);
  const shifted = keyOf(question) && element("kbd", {}, `⇧${keyOf(question)}`);
  const pass = button([element("span", {}, "It passes this"), shifted], () => answerFor(state.selected, "pass"));
  redraw("selected", several && [element("span", { class: "grow small" }, "For ", element("b", {}, nameOf(question))), pass]);
  for (const each of byId("severities").children) {
    each.setAttribute("aria-pressed", question.label === "fail" && each.dataset.severity === question.severity);
  }
}

function showPrevious(trace) {
  const standing = standingElements(trace);
  const isLeft = standing.length && trace.id !== state.ids[state.position];
  redraw("previous", isLeft && [element("h3", {}, "Just saved: ", element("code", {}, trace.id)), standing]);
}

function showProgress({ progress, uncounted }) {
  const done = progress.fail + progress.pass;
  const alike = [...Map.groupBy(progress.bounds, ({ text }) => text)];
  const bound = ([text, bounds]) => aside(alike.length > 1 ? `\`${bounds.map(({ judge }) => judge).join("`, `")}\`: ${text}` : text);
  redraw("progress",
    element("div", { class: "row" },
      element("b", {}, `${number(done)} of ${number(progress.total)} labelled`),
      element("small", {}, `${number(progress.fail)} fail · ${number(progress.pass)} pass`)),
    element("progress", { max: progress.total, value: done, "aria-label": "Labelled" }),
    alike.map(bound),
    [...new Set(uncounted)].map((field) => aside(`The gate counts your labels once the judge's \`label\` lists \`${field}\`.`)));
}
