// Lists and searches the traces behind a report's figures.
// Items stay JSON until they are listed, a page at a time, so that a report on 10,000 traces opens at once.

const PAGE_SIZE = 25;
const PREVIEW_LENGTH = 300;
const IMAGE = /(data:image\/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*)/;
/** The `values` and `blocks` that items refer to by index. */
let sharedValues;

function unpackConversation([title, indexes, marks]) {
  return {
    title,
    blocks: indexes.map((index) => sharedValues.blocks[index]),
    marks: marks.map(([position, check, text]) => ({ position, check, text })),
  };
}

/** Undoes what `packing.py` did to an item. */
function unpack(packed) {
  sharedValues ??= JSON.parse(document.getElementById("shared").textContent);
  const [identity, tags, conversations, ...texts] = packed.map((index) => sharedValues.values[index]);
  const [id, place, url] = identity;
  const [keys, badges, remarks] = tags;
  return { id, place, url, keys, badges, remarks, texts, conversations: conversations.map(unpackConversation) };
}

const withoutImages = (text) => text.split(IMAGE).map((part, index) => (index % 2 ? "[image]" : part)).join("");

/** An item's texts, and then each conversation's from its end, since that is what a preview should show. */
function searchableTexts(item) {
  const said = item.conversations.flatMap(({ blocks }) => blocks.map(blockText).reverse());
  return [...item.texts.map(([, text]) => withoutImages(text)), ...said];
}

function hasAllWords(item, words) {
  if (!words.length) return true;
  item.haystack ??= [item.id, ...item.badges, ...item.remarks, ...searchableTexts(item)].join("\n").toLowerCase();
  return words.every((word) => item.haystack.includes(word));
}

/** A text's lines, each in its own direction, with its embedded images. */
function lineElements(text, pattern) {
  const partElement = (part, index) => (index % 2 ? element("img", { src: part, alt: "An image in the trace" }) : marked(part, pattern));
  return text.split("\n").map((line) => element("div", { dir: direction(withoutImages(line)) }, line.split(IMAGE).map(partElement)));
}

/** One line from where the first word is found, or else from the start of the item's first text. */
function previewElement(item, words) {
  const texts = searchableTexts(item);
  const text = texts.find((each) => words.length && each.toLowerCase().includes(words[0])) ?? texts[0] ?? "";
  const start = words.length ? Math.max(0, text.toLowerCase().indexOf(words[0]) - 20) : 0;
  const shown = (start ? "…" : "") + text.slice(start, start + PREVIEW_LENGTH);
  return element("div", { class: "preview", dir: direction(shown) }, marked(shown, patternFor(words)));
}

/** What follows a remark's colon is a user's words, as in a waiver, and keeps its own direction. */
function remarkElements(remark, index, pattern) {
  const start = remark.includes(": ") ? remark.indexOf(": ") + 2 : 0;
  return [index > 0 && " · ", marked(remark.slice(0, start), pattern), isolated(remark.slice(start), pattern)];
}

function entryBody(item, words) {
  const pattern = patternFor(words);
  const texts = item.texts.map(([name, text]) => [element("dt", {}, name), element("dd", {}, lineElements(text, pattern))]);
  return element("div", { class: "entry-body stack" },
    texts.length && element("dl", { class: "named-texts" }, texts),
    item.conversations.length && conversationsElement(item.conversations, words));
}

function entryElement(item, words) {
  const pattern = patternFor(words);
  const place = item.url ? element("a", { href: item.url }, item.place) : item.place;
  const heading = element("div", { class: "row" },
    element("code", { class: "entry-id" }, marked(item.id, pattern)),
    item.badges.map((text) => badge(text)),
    element("small", {}, item.remarks.map((remark, index) => remarkElements(remark, index, pattern))),
    element("small", { class: "end" }, place));
  if (!item.texts.length && !item.conversations.length) return element("div", { class: "entry bare", tabindex: -1 }, heading);
  const entry = element("details", { class: "entry" }, element("summary", {}, heading, previewElement(item, words)));
  entry.addEventListener("toggle", () => entry.append(entryBody(item, words)), { once: true });
  return entry;
}

/** Whether the item can show at a glance where it went wrong. */
const pointsAtFailure = ({ conversations }) => conversations.length > 1 || conversations[0]?.marks.length > 0;

class Explorer {
  constructor(root) {
    const part = (selector) => root.querySelector(`:scope > ${selector}`);
    this.search = part(".explorer-bar input");
    this.status = part(".explorer-bar span");
    this.list = part(".entries");
    this.more = part(".more");
    this.packed = part("script");
    this.noun = root.dataset.noun;
    this.cells = [...root.querySelectorAll("[data-cell]")];
    this.chosen = this.cells.find((cell) => cell.dataset.cell === root.dataset.open);
    for (const cell of this.cells) cell.addEventListener("click", () => this.choose(cell));
    this.search.addEventListener("input", () => this.searchChanged());
    this.more.addEventListener("click", () => this.goToNextPage());
    this.show();
  }

  choose(cell) {
    this.chosen = cell === this.chosen ? undefined : cell;
    this.show();
    // On a phone the list starts below the screen.
    if (this.chosen) (this.list.querySelector("summary, .bare") ?? this.status).scrollIntoView({ block: "nearest" });
  }

  /** A new search covers every cell. A click on one then narrows it. */
  searchChanged() {
    if (!this.words.length) this.chosen = undefined;
    this.show();
  }

  show() {
    this.words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const { chosen, words, noun } = this;
    for (const cell of this.cells) cell.setAttribute("aria-pressed", cell === chosen);
    this.list.replaceChildren();
    this.list.scrollTop = 0;
    if (this.cells.length && !chosen && !words.length) {
      this.status.textContent = `Click a figure to list the ${noun}s behind it.`;
      this.more.hidden = true;
      return;
    }
    this.items ??= JSON.parse(this.packed.textContent).map(unpack);
    const inCell = this.items.filter((item) => !chosen || item.keys.includes(chosen.dataset.cell));
    this.found = inCell.filter((item) => hasAllWords(item, words));
    const name = chosen ? `${chosen.dataset.name || chosen.dataset.cell}: ` : "";
    const matches = words.length ? `${number(this.found.length)} of ` : "";
    this.status.textContent = name + matches + pluralize(inCell.length, noun);
    const first = this.appendPage();
    if (first && !words.length && pointsAtFailure(this.found[0])) first.open = true;
  }

  /** Returns the first entry that it added. */
  appendPage() {
    const shown = this.list.childElementCount;
    this.list.append(...this.found.slice(shown, shown + PAGE_SIZE).map((item) => entryElement(item, this.words)));
    this.more.hidden = this.list.childElementCount === this.found.length;
    return this.list.children[shown];
  }

  /** The button may vanish, so the keyboard goes on from the first new entry. */
  goToNextPage() {
    const first = this.appendPage();
    this.list.scrollTop = first.previousElementSibling.offsetTop;
    (first.querySelector("summary") ?? first).focus();
  }
}

for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
