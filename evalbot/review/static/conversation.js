const FOLD_OVER = 280;
const SPEAKERS = new Map(Object.entries({
  input: "user", prompt: "user", question: "user",
  output: "assistant", completion: "assistant", response: "assistant", answer: "assistant",
}));

/** Text in its own direction, line by line, with the words that were searched for marked. */
function textElement(text) {
  const words = state.tab === "found" && state.words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pieces = words ? text.split(new RegExp(`(${words})`, "iu")) : [text];
  return element("div", { class: "text", dir: "auto" }, pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece)));
}

/** Draws what `layout.py` laid out. */
function valueElement(value) {
  if (typeof value === "string") return textElement(value);
  if (value.image) return element("img", { src: value.image, alt: "An image in the trace" });
  if (value.items) return element("ol", { class: "items" }, value.items.map((item) => element("li", {}, valueElement(item))));
  if (value.fields) {
    const pair = ([name, item]) => element("div", { class: typeof item === "string" ? "pair" : "pair nested" },
      element("dt", { dir: "auto" }, name), element("dd", {}, valueElement(item)));
    return element("dl", { class: "fields" }, value.fields.map(pair));
  }
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, valueElement(cell))));
  return element("div", { class: "scroll" }, element("table", {}, row("th", value.columns), value.rows.map((cells) => row("td", cells))));
}

function glimpse(value) {
  if (typeof value === "string") return value;
  if (value.image) return "an image";
  if (value.fields) return value.fields.map(([name, item]) => `${name}: ${glimpse(item)}`).join(" · ");
  return (value.items ?? value.rows.flat()).map(glimpse).join(" · ");
}

/** A tool's call or result, or anything else that nobody said. It is folded when long, unless it was searched for. */
function stepElement({ title, values, folded }) {
  const text = values.map(glimpse).join(" · ");
  const body = element("div", { class: "body" }, text ? values.map(valueElement) : element("i", { class: "muted" }, "empty"));
  const open = !(folded ?? text.length > FOLD_OVER) || Boolean(body.querySelector(folded ? "mark" : "mark, img"));
  return element("details", { class: "step", open },
    element("summary", {}, element("b", {}, title), element("bdi", { class: "glimpse" }, text.slice(0, 200))),
    body);
}

function blockElement(block) {
  if (!block.role) return stepElement(block);
  return element("div", { class: "turn", "data-role": block.role },
    element("div", { class: "speaker" }, block.title),
    element("div", { class: "said" }, block.values.map(valueElement)));
}

function sectionElements({ name, blocks, value }) {
  if (blocks) return [name !== "messages" && element("h3", {}, name), ...blocks.map(blockElement)];
  return value && blockElement({ role: SPEAKERS.get(name) ?? "field", title: name, values: [value] });
}

/** They are kept, so that the next traces can be built while a person reads this one. */
const sectionsOf = (trace) => (trace.sections ??= trace.content.flatMap(sectionElements).filter(Boolean));

function traceElements(trace) {
  const sections = sectionsOf(trace);
  const heading = element("div", { class: "row" },
    element("h2", {}, element("code", { id: "trace-id" }, trace.id)),
    trace.split && badge(trace.split),
    element("small", { class: "grow" }, `${trace.file}:${trace.line} · ${number(state.position + 1)} of ${number(state.ids.length)}`),
    sections.some((section) => section.matches("details"))
      && element("button", { type: "button", "data-key": "t" }, element("span", {}, "Unfold all"), element("kbd", {}, "t")));
  const changed = trace.second_look
    && element("p", { class: "notice", "data-tone": "warn" }, "This trace's text has changed since it was labelled. Read it again.");
  return [heading, changed, ...sections].filter(Boolean);
}

function toggleFolds() {
  const folds = state.shown ? sectionsOf(state.shown).filter((section) => section.matches("details")) : [];
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
  byId("trace").querySelector("[data-key=t] span")?.replaceChildren(open ? "Fold all" : "Unfold all");
}
