const DOUBLE_TAP_MS = 350;
/** These may be pressed in quick succession, since they write nothing. */
const MOVING_KEYS = ["s", "b", "t"];

const PAGE_KEYS = { u: undo, q: () => leave(nextTab), "/": () => byId("words").select() };
const LABELLING_KEYS = {
  p: pass,
  f: () => !hasSeveralQuestions() && answer({ label: "fail" }),
  ...["", ...SEVERITIES].map((severity) => () => answer({ label: "fail", severity })), // The digits, from 0.
  n: () => byId("note").focus(),
  s: () => decide({}, 1), arrowright: () => decide({}, 1),
  b: () => decide({}, -1), arrowleft: () => decide({}, -1),
  w: () => settle("judge wrong"),
  l: () => settle("label wrong"),
  m: () => !byId("settling").hidden && Object.assign(byId("new-mode"), { hidden: false, value: "" }).focus(),
  t: toggleFolds,
};

function actionFor(key, withShift = false) {
  if (key in PAGE_KEYS || state.tab === "modes") return PAGE_KEYS[key];
  const question = hasSeveralQuestions() && state.shown.questions.find((each) => keyOf(each) === key);
  return question ? () => answerFor(question.judge, withShift ? "pass" : "fail") : LABELLING_KEYS[key];
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
  // A held key may page through traces, but must not label them unread.
  const isHeld = event.repeat && !event.key.startsWith("Arrow");
  if (isHeld && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
  const action = actionFor(event.key.toLowerCase(), event.shiftKey);
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!isHeld) action();
});

let lastTap = -Infinity;

// The second click of a double click would land on the next trace, unread. Safari does not count taps.
byId("labelling").addEventListener("click", (event) => {
  const pressed = event.target.closest("button");
  if (!pressed) return;
  const isSecond = event.detail > 1 || event.timeStamp - lastTap < DOUBLE_TAP_MS;
  if (matchMedia("(pointer: coarse)").matches) lastTap = event.timeStamp;
  if (isSecond && !MOVING_KEYS.includes(pressed.dataset.key)) event.stopPropagation();
  // Otherwise the space bar, pressed to scroll the next trace, would press this button again.
  if (event.detail) pressed.blur();
}, true);

addEventListener("click", ({ target }) => actionFor(target.closest("[data-key]")?.dataset.key ?? "")?.());

byId("judge").addEventListener("change", ({ target }) => {
  const judge = target.value;
  target.blur();
  leave(async () => {
    await call("overview", { judge });
    state.judge = judge;
    await open();
  });
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const words = byId("words").value.trim();
  byId("words").blur();
  if (!words) return;
  leave(() => {
    state.words = words;
    return open("found");
  });
});
byId("words").addEventListener("keydown", ({ key, target }) => key === "Escape" && target.blur());

// This also fires when the address of a restarted server differs from this one only in its token.
addEventListener("popstate", () => {
  if (location.hash) redraw("alerts");
  const query = readAddress();
  leave(() => follow(query));
});

follow(readAddress()).catch((error) => announce(error.message));
