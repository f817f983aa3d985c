const byId = (id) => document.getElementById(id);

/**
 * What the page knows. A blank `judge` means all of them. `ids` is the open queue as it was on opening, so
 * that labelling shifts nothing. `selected` names the question that a severity or a note is for.
 */
const state = {
  judge: "", tab: null, words: "", ids: [], position: 0, overview: null, shown: null, selected: null, history: [],
};

async function call(path, { body, ...query } = {}) {
  const response = await fetch(`/api/${path}?${new URLSearchParams({ judge: state.judge, ...query })}`, {
    method: body ? "POST" : "GET",
    headers: { "X-Token": localStorage.getItem("token"), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => { throw new Error("`evalbot review` does not answer. Is it still running?"); });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** evalbot's messages mark names with backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const button = (words, click, attributes = {}) => element("button", { type: "button", click, ...attributes }, words);

/** Leaves what is the same in place: a tap on a button that is replaced under the finger would be lost. */
function redraw(id, ...content) {
  const [parent, children] = [byId(id), content.flat(Infinity).filter(Boolean)];
  const isSame = children.length === parent.children.length && children.every((child, at) => child.isEqualNode(parent.children[at]));
  if (!isSame) parent.replaceChildren(...children);
}

/** There is one message at a time. It stays until it is dismissed or replaced. */
function announce(text, tone = "bad") {
  const notice = element("div", { class: "notice row", "data-tone": tone },
    element("span", { class: "grow" }, prose(text)),
    button("Dismiss", () => notice.remove()));
  byId("alerts").replaceChildren(notice);
}

/** Work that waits for this takes no core from painting the next trace. Safari has only the timer. */
const afterPaint = () => new Promise((resolve) => (window.requestIdleCallback ?? setTimeout)(resolve, { timeout: 50 }));

let tasks = Promise.resolve();
let unfinished = 0;
/** The traces whose last save failed. */
const notSaved = new Set();

/** Saves run in order, behind the page, so that moving on never waits for the disk. */
function inTurn(task) {
  const count = (change) => {
    unfinished += change;
    byId("saving").textContent = unfinished ? "Saving…" : notSaved.size ? "Not saved" : "Saved";
    showEndOfQueue();
  };
  count(1);
  tasks = tasks
    .then(afterPaint)
    .then(task)
    .then(() => unfinished === 1 && refreshOverview())
    .catch((error) => announce(error.message))
    .finally(() => count(-1));
}

/** Notes that were typed and are not in the file yet. They outlast an undo, a failed save and a reload. */
const typedNotes = {
  key: (trace, question) => JSON.stringify([trace.file, trace.id, question.judge]),
  get: (trace, question) => sessionStorage.getItem(typedNotes.key(trace, question)),
  set: (trace, question, text) => sessionStorage.setItem(typedNotes.key(trace, question), text),
  drop: (trace, question) => sessionStorage.removeItem(typedNotes.key(trace, question)),
};

addEventListener("beforeunload", (event) => {
  if (unfinished || sessionStorage.length) event.preventDefault();
});
