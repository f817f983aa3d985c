// Draws the trace that is being labelled, or the end of its queue.

const USUAL_TURN_PX = 60;
const FEWEST_PAINTED = 8;
const NARROW = matchMedia("(max-width: 820px)");

function searchedWords() {
  if (state.tab === "found") return [state.words];
  return [];
}

/** The trace's blocks as elements. They are kept, so that the next traces are built while this one is read. */
function blockElementsOf(trace) {
  const raw = state.showsRawText;
  if (trace.drawn?.raw !== raw) {
    const view = viewOf(searchedWords(), raw);
    trace.drawn = { raw, elements: trace.blocks.map((_, position) => blockElementAt(trace, position, view)) };
  }
  return trace.drawn.elements;
}

const foldsOf = (trace) => blockElementsOf(trace).filter((block) => block.matches("details"));

function keyButton(key, words) {
  return element("button", { type: "button", "data-key": key }, element("span", {}, words), keyElement(key));
}

function traceElements(trace) {
  const place = [trace.place, `${number(state.position + 1)} of ${number(state.ids.length)}`].filter(Boolean);
  const heading = element("div", { class: "row" },
    element("h2", {}, element("code", { id: "trace-id" }, trace.id)),
    trace.split && badge(trace.split),
    element("small", { class: "grow" }, place.join(" · ")),
    hasMarkdown(trace.blocks) && keyButton("r", state.showsRawText ? "Formatted" : "Raw text"),
    foldsOf(trace).length && keyButton("t", "Unfold all"));
  return [heading, ...noticesOf(trace), ...blockElementsOf(trace)];
}

function noticesOf(trace) {
  const notices = [];
  if (trace.second_look) notices.push("This trace's text has changed since it was labelled. Read it again.");
  if (trace.added_to.length) {
    const adding = `A label or a note adds this trace to ${named(trace.added_to)}, so its text will be committed.`;
    notices.push(prose(`${adding} Keys and contact details are replaced, but names are not.`));
  }
  const pattern = patternFor(searchedWords());
  for (const { note } of trace.questions) {
    if (pattern?.test(note)) notices.push(["Your note: ", isolated(note, pattern)]);
  }
  return notices.map((words) => element("p", { class: "notice small", "data-tone": "warn" }, words));
}

/** Paints about a screenful of the trace, since a long one takes long to lay out. Returns the other elements. */
function showTrace(trace) {
  state.shown = trace;
  state.isBlind = !trace?.questions.some((question) => question.revealed);
  state.selected = trace?.questions.find(isDisputed)?.judge ?? null;
  // On a phone the questions stand above the trace, and need not be scrolled past again.
  if (NARROW.matches && scrollY) byId("trace").scrollIntoView();
  else scrollTo(0, 0);
  const elements = trace ? traceElements(trace) : [];
  const screenful = elements.splice(0, Math.max(FEWEST_PAINTED, innerHeight / USUAL_TURN_PX));
  byId("trace").replaceChildren(...screenful);
  showPrevious();
  showEndOfQueue();
  showControls();
  return elements;
}

function toggleFolds() {
  const folds = foldsOf(state.shown);
  if (!folds.length) return hint("This trace has nothing to unfold.");
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
  byId("trace").querySelector("[data-key=t] span").replaceChildren(open ? "Fold all" : "Unfold all");
}

function toggleRawText() {
  if (!hasMarkdown(state.shown.blocks)) return hint("This trace has no Markdown, so its text is shown as it is.");
  const hadFocus = document.activeElement.dataset.key === "r";
  state.showsRawText = !state.showsRawText;
  byId("trace").replaceChildren(...traceElements(state.shown));
  if (hadFocus) byId("trace").querySelector("[data-key=r]").focus();
}

const isAtEndOfQueue = () => state.tab && state.tab !== "modes" && state.position >= state.ids.length;

/** Says that the queue has ended, but not while a save may yet fail. */
function showEndOfQueue() {
  if (!isAtEndOfQueue()) return;
  const summary = tasks.unfinished ? "Saving…" : endOfQueueElements();
  redraw("trace", element("div", { class: "finished" }, summary));
}

function endOfQueueHeading() {
  if (state.ids.length) return "That was the last one";
  if (state.tab === "found") return "No trace has those words";
  return "Nothing is waiting here";
}

function endOfQueueElements() {
  const heading = element("h2", {}, endOfQueueHeading());
  const waiting = WORK_QUEUES.includes(state.tab) && state.overview.queues[state.tab];
  if (state.tab === "found") return [heading, remark("Search again, or choose a queue above.")];
  if (!waiting) return [heading, nextStepElements()];
  return [
    heading,
    element("p", { class: "muted" }, `This queue still has ${pluralize(waiting, "trace")}.`),
    button("Go through it again", () => leave(() => openTab(state.tab))),
  ];
}
