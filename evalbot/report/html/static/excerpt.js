// Shows a report's conversation at the place where it failed, or two side by side, and folds the rest.
// A conversation has a `title` and a `caption`, its `blocks` and its `marks`. A position is an index into its blocks.

/** How many blocks stay unfolded around a marked one. */
const SHOWN_BEFORE = 1;
const SHOWN_AFTER = 2;

const isSystemPrompt = (block) => Boolean(block.folded);
const markedPositions = (conversation) => conversation.marks.map((mark) => mark.position);

/** The blocks at these positions under one summary. It starts open only if it has a word that was searched for. */
function foldedRun(conversation, positions, summary, view) {
  const drawn = positions.map((position) => blockElementAt(conversation, position, view));
  // A single step, such as the question that both sides answer, takes no more room than its fold would.
  if (positions.length < 2) return drawn;
  const body = element("div", { class: "conversation" }, drawn);
  const open = Boolean(body.querySelector("mark"));
  return element("details", { class: "folded-run", open }, element("summary", {}, summary), body);
}

/** The blocks at `positions`, with those that are far from every one in `focus` folded. With no focus, none is. */
function excerptElements(conversation, positions, focus, view) {
  const isNearFocus = (position) =>
    focus.some((focused) => position >= focused - SHOWN_BEFORE && position <= focused + SHOWN_AFTER);
  const elements = [];
  let hidden = [];
  const foldHidden = () => {
    elements.push(foldedRun(conversation, hidden, pluralize(hidden.length, "more step"), view));
    hidden = [];
  };
  for (const position of positions) {
    if (!focus.length || isNearFocus(position)) {
      foldHidden();
      elements.push(blockElementAt(conversation, position, view));
    } else {
      hidden.push(position);
    }
  }
  foldHidden();
  return elements;
}

/** A conversation as one side of a comparison, with the positions of its system `prompts` and its other `steps`. */
function asSide(conversation) {
  const isPrompt = (position) =>
    isSystemPrompt(conversation.blocks[position]) && !markedPositions(conversation).includes(position);
  const positions = [...conversation.blocks.keys()];
  return { ...conversation, prompts: positions.filter(isPrompt), steps: positions.filter((each) => !isPrompt(each)) };
}

// The page holds equal blocks once, so those that two sides share are the same object.
function havePromptsInCommon(one, other) {
  if (one.prompts.length !== other.prompts.length) return false;
  return one.prompts.every((position, index) => one.blocks[position] === other.blocks[other.prompts[index]]);
}

/** How many of their steps two sides open with alike. A marked one is never among them. */
function sharedLength(one, other) {
  const isMarked = (side, step) => markedPositions(side).includes(side.steps[step]);
  const shortest = Math.min(one.steps.length, other.steps.length);
  for (let step = 0; step < shortest; step += 1) {
    const isEqual = one.blocks[one.steps[step]] === other.blocks[other.steps[step]];
    if (!isEqual || isMarked(one, step) || isMarked(other, step)) return step;
  }
  return shortest;
}

/** Where to open a side. One that passed opens at the call that the other failed on, or else at its end. */
function focusOf(side, positions, other) {
  if (side.marks.length || !other.marks.length) return markedPositions(side);
  const failing = other.blocks[other.marks[0].position];
  const sameCall = positions.find((position) => !failing.role && side.blocks[position].title === failing.title);
  return [sameCall ?? positions.at(-1)];
}

function promptElements(side, title, view) {
  return side.prompts.map((position) => blockElement({ ...side.blocks[position], title }, view));
}

function captionElement(text, { pattern }) {
  return element("div", {}, element("div", { class: "speaker" }, "the judge's reasoning"), textElement(text, pattern));
}

/** What one side has after the steps that both share. */
function columnElement(side, other, view) {
  const own = side.steps.slice(sharedLength(side, other));
  return element("div", { class: "conversation side" },
    element("h3", { class: "side-title" }, side.title),
    side.caption && captionElement(side.caption, view),
    !havePromptsInCommon(side, other) && promptElements(side, "System prompt, which differs", view),
    excerptElements(side, own, focusOf(side, own, other), view),
    !own.length && element("i", { class: "muted" }, "It ends here."));
}

/** What both open with, folded, and under it a column for each. A changed system prompt hides nothing shared. */
function comparisonElements(conversations, view) {
  const [one, other] = conversations.map(asSide);
  const shared = one.steps.slice(0, sharedLength(one, other));
  return [
    havePromptsInCommon(one, other) && promptElements(one, "Shared system prompt", view),
    foldedRun(one, shared, `${pluralize(shared.length, "step")} that both sides share`, view),
    element("div", { class: "sides" }, columnElement(one, other, view), columnElement(other, one, view)),
  ];
}

function conversationElements(conversations, view) {
  if (conversations.length > 1) return comparisonElements(conversations, view);
  const [only] = conversations;
  return excerptElements(only, [...only.blocks.keys()], markedPositions(only), view);
}

/** One conversation or two, with a switch for their Markdown. `words` are those that the reader searched for. */
function conversationsElement(conversations, words) {
  const root = element("div", { class: "conversation" });
  const draw = (raw) => root.replaceChildren(...nodesIn(conversationElements(conversations, viewOf(words, raw))));
  draw(false);
  if (!conversations.some(({ blocks }) => hasMarkdown(blocks))) return root;
  const rawBox = element("input", { type: "checkbox", input: ({ target }) => draw(target.checked) });
  return [root, element("label", { class: "small muted" }, rawBox, " Show Markdown as raw text")];
}
