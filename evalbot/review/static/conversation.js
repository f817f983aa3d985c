const FOLDED_ROLES = ["system", "developer", "tool", "function"];
const SPEAKERS = {
  input: "user", prompt: "user", question: "user",
  output: "assistant", completion: "assistant", response: "assistant", answer: "assistant",
};

function folded(title, text) {
  const glimpse = element("span", { class: "glimpse" }, text.slice(0, 200));
  return element("details", { class: "folded" },
    element("summary", {}, element("code", {}, title), glimpse),
    element("pre", {}, text));
}

function bubble(role, name, text) {
  return element("div", { class: "turn", "data-role": role },
    element("div", { class: "speaker" }, name),
    element("div", { class: "said", dir: "auto" }, text));
}

function turnElements({ role, name, text, calls, extras }) {
  const speaker = name ? `${role} · ${name}` : role;
  const isFolded = FOLDED_ROLES.includes(role);
  const isEmpty = !text && !calls.length && !extras;
  return [
    (text || isEmpty) && (isFolded ? folded(speaker, text) : bubble(role, speaker, text)),
    ...calls.map((each) => folded(`calls ${each.name}`, each.arguments)),
    extras && folded(`${speaker} · more`, extras),
  ];
}

function traceElements(trace) {
  const heading = element("div", { class: "row" },
    element("h2", {}, element("code", { id: "trace-id" }, trace.id)),
    trace.split && badge(trace.split),
    element("small", { class: "end" }, `${trace.place} · ${state.position + 1} of ${state.ids.length}`));
  const sections = trace.content.flatMap(({ name, turns, text }) => [
    turns && name !== "messages" && element("h3", {}, name),
    ...(turns ? turns.flatMap(turnElements) : [text && bubble(SPEAKERS[name] ?? "field", name, text)]),
  ]);
  return [heading, ...sections.filter(Boolean)];
}

function toggleFolds() {
  const folds = [...byId("trace").querySelectorAll("details")];
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
}
