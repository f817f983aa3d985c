// Shows a report's conversation at the place where it failed, or two side by side, and folds the rest.
// A conversation has a `title`, its `blocks`, and `marks` with the `position`, `check` and `text` of each failure.

/** How many blocks stay unfolded around a marked one. */
const SHOWN_BEFORE = 1;
const SHOWN_AFTER = 2;

const isSystemPrompt = (block) => Boolean(block.folded);
const range = (start, end) => Array.from({ length: Math.max(0, end - start) }, (_, offset) => start + offset);

function failingElement(block, marks, view) {
  const phrases = [...marks.map((mark) => mark.text), ...view.words];
  const drawn = blockElement(block, { ...view, pattern: patternFor(phrases) });
  drawn.open = true;
  const checks = [...new Set(marks.map((mark) => mark.check))].join(", ");
  return element("div", { class: "failing" }, element("div", { class: "note" }, `Fails ${checks}`), drawn);
}

function positionElement({ blocks, marks }, position, view) {
  const marksHere = marks.filter((mark) => mark.position === position);
  return marksHere.length ? failingElement(blocks[position], marksHere, view) : blockElement(blocks[position], view);
}

/** The blocks at these positions under one summary. It starts open only if it has a word that was searched for. */
function foldedRun(conversation, positions, summary, view) {
  const drawn = positions.map((position) => positionElement(conversation, position, view));
  // A single step, such as the question that both sides answer, takes no more room than its fold would.
  if (positions.length < 2) return drawn;
  const body = element("div", { class: "conversation" }, drawn);
  const open = Boolean(body.querySelector("mark"));
  return element("details", { class: "folded-run", open }, element("summary", {}, summary), body);
}

/** The blocks at `positions`, with those that are far from every one in `focus` folded. With no focus, none is. */
function excerptElements(conversation, positions, focus, view) {
  const isShown = (position) => !focus.length
    || focus.some((focused) => position >= focused - SHOWN_BEFORE && position <= focused + SHOWN_AFTER);
  const elements = [];
  let hidden = [];
  const foldHidden = () => {
    elements.push(foldedRun(conversation, hidden, pluralize(hidden.length, "more step"), view));
    hidden = [];
  };
  for (const position of positions) {
    if (isShown(position)) {
      foldHidden();
      elements.push(positionElement(conversation, position, view));
    } else {
      hidden.push(position);
    }
  }
  foldHidden();
  return elements;
}

const markedPositions = (conversation) => conversation.marks.map((mark) => mark.position);

/** Where to open a conversation that stands beside a failing one: at the same call if it has it, else at its end. */
function focusBeside(conversation, positions, other) {
  if (conversation.marks.length || !other.marks.length) return markedPositions(conversation);
  const failing = other.blocks[other.marks[0].position];
  const sameCall = positions.find((position) => !failing.role && conversation.blocks[position].title === failing.title);
  return [sameCall ?? positions.at(-1)];
}

/** How many of their steps two conversations open with alike. A marked one is never among them. */
function sharedLength(conversations, steps) {
  const [one, other] = conversations;
  let length = 0;
  while (length < Math.min(steps[0].length, steps[1].length)) {
    const isMarked = conversations.some((each, side) => markedPositions(each).includes(steps[side][length]));
    // The page holds equal blocks once, so they are the same object.
    if (isMarked || one.blocks[steps[0][length]] !== other.blocks[steps[1][length]]) break;
    length += 1;
  }
  return length;
}

/** What both open with, folded, and under it a column for each. A changed system prompt hides nothing shared. */
function comparisonElements(conversations, view) {
  const [one, other] = conversations;
  const positionsWhere = (test) => conversations.map(({ blocks }) => range(0, blocks.length).filter((position) => test(blocks[position])));
  const prompts = positionsWhere(isSystemPrompt);
  const steps = positionsWhere((block) => !isSystemPrompt(block));
  const promptsDiffer = prompts[0].length !== prompts[1].length
    || prompts[0].some((position, index) => one.blocks[position] !== other.blocks[prompts[1][index]]);
  const shared = sharedLength(conversations, steps);

  const promptElements = (side, title) =>
    prompts[side].map((position) => blockElement({ ...conversations[side].blocks[position], title }, view));
  const column = (conversation, side) => {
    const own = steps[side].slice(shared);
    const focus = focusBeside(conversation, own, conversations[1 - side]);
    return element("div", { class: "conversation side" },
      element("h3", { class: "side-title" }, conversation.title),
      promptsDiffer && promptElements(side, "System prompt, which differs"),
      own.length ? excerptElements(conversation, own, focus, view) : element("i", { class: "muted" }, "It ends here."));
  };
  return [
    !promptsDiffer && promptElements(0, "Shared system prompt"),
    foldedRun(one, steps[0].slice(0, shared), `${pluralize(shared, "step")} that both sides share`, view),
    element("div", { class: "sides" }, conversations.map(column)),
  ];
}

/** `words` are those that the reader searched for. */
function conversationsElement(conversations, words) {
  const root = element("div", { class: "conversation" });
  const draw = (raw) => {
    const view = { words, pattern: patternFor(words), raw };
    const [first] = conversations;
    const elements = conversations.length > 1
      ? comparisonElements(conversations, view)
      : excerptElements(first, range(0, first.blocks.length), markedPositions(first), view);
    root.replaceChildren(...elements.flat(Infinity).filter(Boolean));
  };
  draw(false);
  if (!conversations.some(({ blocks }) => hasMarkdown(blocks))) return root;
  const rawBox = element("input", { type: "checkbox", input: ({ target }) => draw(target.checked) });
  return [root, element("label", { class: "small muted" }, rawBox, " Show Markdown as raw text")];
}
