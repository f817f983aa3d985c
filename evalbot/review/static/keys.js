// What each key does. A button with `data-key` does the same. A key that does nothing says why.

const DOUBLE_TAP_MS = 350;
/** Their buttons may be pressed in quick succession, since they give no label. */
const HARMLESS_KEYS = ["s", "b", "t", "r"];

/** These work on every tab. */
const PAGE_KEYS = {
  u: undo,
  q: () => leave(openNextTab),
  "/": () => byId("words").select(),
};
const MOVING_KEYS = {
  s: () => move(1),
  arrowright: () => move(1),
  b: () => move(-1),
  arrowleft: () => move(-1),
};
/** These need a trace on screen. */
const TRACE_KEYS = {
  p: pass,
  f: fail,
  0: () => failAs(""),
  1: () => failAs("FATAL"),
  2: () => failAs("RISKY"),
  3: () => failAs("MISSED"),
  4: () => failAs("HARMLESS"),
  n: () => byId("note").focus(),
  w: () => settle("judge wrong"),
  l: () => settle("label wrong"),
  m: startNewFailure,
  t: toggleFolds,
  r: toggleRawText,
};

function pressJudgeKey(question, withShift) {
  if (withShift) return answerFor(question.judge, "pass");
  if (!isDisputed(question)) return answerFor(question.judge, "fail");
  select(question.judge);
  hint(`This is your disagreement with \`${nameOf(question)}\`. Press \`l\` to change your label.`);
}

function press(key, withShift = false) {
  hint();
  if (!state.overview) return hint("The page is still loading.");
  if (key in PAGE_KEYS) return PAGE_KEYS[key]();
  if (state.tab === "modes") return hint(`\`${key}\` does nothing here. To label, open a queue.`);
  if (key in MOVING_KEYS) return MOVING_KEYS[key]();
  if (isAtEndOfQueue()) return hint(`\`${key}\` did nothing, because this is the end of the queue.`);
  if (!state.shown) return hint(`\`${key}\` did nothing, because the trace was still loading.`);
  const question = hasSeveralQuestions() && state.shown.questions.find((each) => keyOf(each) === key);
  if (question) return pressJudgeKey(question, withShift);
  if (key in TRACE_KEYS) return TRACE_KEYS[key]();
  hint(`\`${key}\` does nothing here. To write a note, press \`n\` first.`);
}

/** The key as `press` names it. A letter of another alphabet stands for the Latin one on the same key. */
function keyName(event) {
  const isOtherAlphabet = /^[^\p{sc=Latin}\p{sc=Common}]$/u.test(event.key) && event.code.startsWith("Key");
  return (isOtherAlphabet ? event.code.slice(3) : event.key).toLowerCase();
}

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = keyName(event);
  if (key === "escape") {
    state.awaitsJudge = false;
    hint();
  }
  // The space bar, Tab, Enter and the like are the browser's.
  if (key.trim().length !== 1 && !(key in MOVING_KEYS)) return;
  event.preventDefault();
  // A held arrow pages through traces, but no held key may label them unread.
  if (!event.repeat || key.startsWith("arrow")) press(key, event.shiftKey);
});

const lastClick = { time: -Infinity, changedSomething: false };

/** Drops the second click of a double click, which would land on whatever took the button's place. */
function dropSecondClick(event) {
  // A click that the keyboard or a label made has no count.
  if (!event.detail) return;
  const pressed = event.target.closest("button");
  // Safari does not count taps.
  const isQuickTap = matchMedia("(pointer: coarse)").matches && event.timeStamp - lastClick.time < DOUBLE_TAP_MS;
  const isSecond = event.detail > 1 || isQuickTap;
  lastClick.time = event.timeStamp;
  // Otherwise the space bar, pressed to scroll the next trace, would press this button again.
  pressed?.blur();
  if (isSecond && lastClick.changedSomething) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  lastClick.changedSomething = Boolean(pressed) && !HARMLESS_KEYS.includes(pressed.dataset.key);
  hint();
}

document.body.addEventListener("click", dropSecondClick, true);
addEventListener("click", ({ target }) => {
  const key = target.closest("[data-key]")?.dataset.key;
  if (key) press(key);
});
