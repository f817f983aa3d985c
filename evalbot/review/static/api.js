const byId = (id) => document.getElementById(id);

/** What the page knows. `ids` is the open queue as it was on opening, so that labelling shifts nothing. */
const state = { judge: null, overview: null, tab: null, ids: [], position: 0, shown: null, history: [] };

async function call(path, { body, ...query } = {}) {
  if (state.judge !== null) query.judge ??= state.judge;
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    headers: { "X-Token": location.hash.slice(1), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => { throw new Error("`evalbot review` does not answer. Is it still running?"); });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** evalbot's messages mark names with backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** A message stays until it is dismissed: the person may be several traces further on. */
function announce(text, tone = "bad", ...actions) {
  const notice = element("div", { class: "notice row", "data-tone": tone },
    element("span", { class: "grow" }, prose(text)),
    actions,
    element("button", { type: "button", click: () => notice.remove() }, "Dismiss"));
  byId("alerts").append(notice);
}

let saving = Promise.resolve();
let unsaved = 0;

/** Saves run in order, behind the page, so that moving on never waits for the disk. */
function inTurn(save) {
  const count = (change) => {
    unsaved += change;
    byId("saving").textContent = unsaved ? "Saving…" : "Saved";
  };
  count(1);
  saving = saving
    .then(save)
    .then(() => unsaved === 1 && refreshOverview())
    .catch((error) => announce(error.message))
    .finally(() => count(-1));
}

addEventListener("beforeunload", (event) => {
  if (unsaved || noteIsEdited()) event.preventDefault();
});
