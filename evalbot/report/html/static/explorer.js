// Lists and searches the traces behind a report's figures.
// Items stay JSON until they are listed, a page at a time, so that a report on 10,000 traces opens at once.

const PAGE_SIZE = 25;
const PREVIEW_LENGTH = 300;
/** How many characters of a preview stand before the word that was searched for. */
const PREVIEW_LEAD = 20;
const IMAGE = /(data:image\/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*)/;
/** The `values` and `blocks` that items refer to by index. */
let sharedValues;

function unpackConversation([title, indexes, marks, caption, where]) {
  return {
    title,
    caption,
    where,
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

const withoutImages = (text) => mapMatches(text, IMAGE, () => "[image]", String).join("");

/** A conversation's texts, with those that a preview should show first: where it failed, and then its end. */
function textsOfConversation({ blocks, marks }) {
  const failing = marks.map(({ position }) => blocks[position]);
  return [...failing, ...blocks.toReversed()].map(blockText);
}

function searchableTexts(item) {
  return [...item.texts.map(([, text]) => withoutImages(text)), ...item.conversations.flatMap(textsOfConversation)];
}

function hasAllWords(item, words) {
  if (!words.length) return true;
  item.haystack ??= [item.id, ...item.badges, ...item.remarks, ...searchableTexts(item)].join("\n").toLowerCase();
  return words.every((word) => item.haystack.includes(word));
}

/** A text's lines, each in its own direction, with its embedded images. */
function lineElements(text, pattern) {
  const imageElement = (source) => element("img", { src: source, alt: "An image in the trace" });
  const linesOf = (part) => part && part.split("\n").map((line) => lineElement(line, pattern));
  return mapMatches(text, IMAGE, imageElement, linesOf);
}

/** The item's text from just before the first word that was searched for, or else the start of its first text. */
function previewText(item, [word]) {
  const texts = searchableTexts(item);
  const text = texts.find((each) => word && each.toLowerCase().includes(word)) ?? texts[0] ?? "";
  const start = text.toLowerCase().indexOf(word ?? "") - PREVIEW_LEAD;
  if (start <= 0) return text.slice(0, PREVIEW_LENGTH);
  return `…${text.slice(start, start + PREVIEW_LENGTH)}`;
}

function previewElement(item, words) {
  const preview = lineElement(previewText(item, words), patternFor(words));
  preview.className = "preview";
  return preview;
}

function remarkElements(remarks, pattern) {
  const remarkElement = (remark) => isolateUsersWords(element("span", {}, marked(remark, pattern)));
  return remarks.map((remark, index) => [index > 0 && " · ", remarkElement(remark)]);
}

/** Scrolls the list, and not the page, until the place where an opened entry failed is in it. */
function revealFailure(entry) {
  const failing = entry.querySelector(".failing mark") ?? entry.querySelector(".failing");
  const list = entry.parentElement;
  if (!failing || !list) return;
  const listBox = list.getBoundingClientRect();
  const failingBox = failing.getBoundingClientRect();
  if (failingBox.bottom <= listBox.bottom) return;
  const toEntry = entry.getBoundingClientRect().top - listBox.top;
  const toFailure = failingBox.top - listBox.top - listBox.height * 0.6;
  list.scrollTop += Math.max(toEntry, toFailure);
}

/** Whether one of the item's conversations shows the text of this name in its own way. */
function isInConversation(name, { conversations }) {
  const isCaption = conversations.length > 1 && conversations.some(({ caption }) => caption === name);
  return isCaption || conversations.some(({ where, marks }) => where === name && marks.length);
}

function entryBody(item, words) {
  const pattern = patternFor(words);
  const textElements = ([name, text]) => [element("dt", {}, name), element("dd", {}, lineElements(text, pattern))];
  const texts = item.texts.filter(([name]) => !isInConversation(name, item));
  const byName = new Map(item.texts);
  const conversations = item.conversations.map((each) => ({ ...each, caption: byName.get(each.caption) }));
  return element("div", { class: "entry-body stack" },
    texts.length && element("dl", { class: "named-texts" }, texts.map(textElements)),
    conversations.length && conversationsElement(conversations, words));
}

function entryElement(item, words) {
  const pattern = patternFor(words);
  const place = item.url ? element("a", { href: item.url }, item.place) : item.place;
  const heading = element("div", { class: "row" },
    element("code", { class: "entry-id" }, marked(item.id, pattern)),
    item.badges.map((text) => badge(text)),
    element("small", {}, remarkElements(item.remarks, pattern)),
    element("small", { class: "end" }, place));
  const hasBody = item.texts.length || item.conversations.length;
  if (!hasBody) return element("div", { class: "entry bare", tabindex: -1 }, heading);
  const entry = element("details", { class: "entry" }, element("summary", {}, heading, previewElement(item, words)));
  const drawBody = () => {
    entry.append(entryBody(item, words));
    revealFailure(entry);
  };
  entry.addEventListener("toggle", drawBody, { once: true });
  return entry;
}

/** Whether the item can show at a glance where it went wrong. */
const pointsAtFailure = ({ conversations }) => conversations.length > 1 || conversations[0]?.marks.length > 0;

/** A group of counts, a search box, and the list of the items that they select. */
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
    this.firstChosen = this.cells.find((cell) => cell.dataset.cell === root.dataset.open);
    this.chosen = this.firstChosen;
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
    let status = pluralize(inCell.length, noun);
    if (words.length) status = `${number(this.found.length)} of ${status}`;
    if (chosen) status = `${chosen.dataset.name || chosen.dataset.cell}: ${status}`;
    this.status.textContent = status;
    const first = this.appendPage();
    if (first && !words.length && pointsAtFailure(this.found[0])) first.open = true;
  }

  /** Lists the next page of items, and returns its first entry. */
  appendPage() {
    const shown = this.list.childElementCount;
    this.list.append(...this.found.slice(shown, shown + PAGE_SIZE).map((item) => entryElement(item, this.words)));
    this.more.hidden = this.list.childElementCount === this.found.length;
    return this.list.children[shown];
  }

  /** Whether the list that is showing has a conversation of this name. */
  hasConversation(id) {
    return Boolean(this.found?.some((item) => item.id === id && item.conversations.length));
  }

  /** Goes back to the list that the page opened with, and there to the item of this name. */
  openItem(id) {
    this.search.value = "";
    this.chosen = this.firstChosen;
    this.show();
    const index = this.found.findIndex((item) => item.id === id);
    while (this.list.childElementCount <= index) this.appendPage();
    for (const entry of this.list.children) entry.open = entry === this.list.children[index];
    this.list.closest("details")?.setAttribute("open", "");
    const summary = this.list.children[index].querySelector("summary");
    summary.focus({ preventScroll: true });
    // The entry is drawn once it has opened, and only then is there room to scroll.
    requestAnimationFrame(() => setTimeout(() => {
      summary.scrollIntoView();
      revealFailure(summary.parentElement);
    }));
  }

  /** The button may vanish, so the keyboard goes on from the first new entry. */
  goToNextPage() {
    const first = this.appendPage();
    this.list.scrollTop = first.previousElementSibling.offsetTop;
    (first.querySelector("summary") ?? first).focus();
  }
}

/** Where a line of the summary starts with the name of a listed conversation, a click on that name opens it. */
function linkSummary(explorers) {
  for (const name of document.querySelectorAll("main > .card:first-child li > code:first-child")) {
    const explorer = explorers.find((each) => each.hasConversation(name.textContent));
    if (!explorer) continue;
    name.replaceWith(button(name.cloneNode(true), () => explorer.openItem(name.textContent), { class: "inline-link" }));
  }
}

linkSummary([...document.querySelectorAll(".explorer")].map((root) => new Explorer(root)));
