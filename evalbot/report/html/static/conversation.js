// Draws what `conversation.py` laid out, for reports and for `review`.

/** A call or result that is longer than this starts folded. */
const FOLD_OVER = 280;
const GLIMPSE_LENGTH = 200;

/** Plain text, in which each line has its own direction. */
function textElement(text, pattern) {
  if (!hasRightToLeft(text)) return element("div", { class: "text", dir: "ltr" }, marked(text, pattern));
  return element("div", { class: "text" }, text.split("\n").map((line) => lineElement(line, pattern)));
}

function markdownNode(node, pattern) {
  if (typeof node === "string") return marked(node, pattern);
  const [tag, attributes, ...children] = node;
  // A message's headings are no part of the page's outline.
  if (/^h\d$/.test(tag)) return markdownNode(["p", { class: "heading" }, ...children], pattern);
  const drawn = element(tag, attributes, children.map((child) => markdownNode(child, pattern)));
  if (drawn.matches("p, li, ul, ol, th, td, blockquote")) drawn.dir = direction(drawn.textContent);
  if (tag === "table") return element("div", { class: "scroll" }, drawn);
  return drawn;
}

function formattedElement({ text, markdown }, { pattern, raw }) {
  if (raw) return textElement(text, pattern);
  const drawn = element("div", { class: "text formatted" }, markdown.map((node) => markdownNode(node, pattern)));
  // Words that reach across markup can be marked only in the raw text.
  if (pattern?.test(text) && !drawn.querySelector("mark")) return textElement(text, pattern);
  return drawn;
}

function fieldsElement(fields, view) {
  const pairElement = ([name, value]) =>
    element("div", { class: typeof value === "string" ? "pair" : "pair nested" },
      element("dt", { dir: direction(name) }, marked(name, view.pattern)),
      element("dd", {}, valueElement(value, view)));
  return element("dl", { class: "fields" }, fields.map(pairElement));
}

function tableElement({ columns, rows }, view) {
  const rowElement = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, valueElement(cell, view))));
  const table = element("table", {}, rowElement("th", columns), rows.map((cells) => rowElement("td", cells)));
  return element("div", { class: "scroll" }, table);
}

function valueElement(value, view) {
  if (typeof value === "string") return textElement(value, view.pattern);
  if (value.markdown) return formattedElement(value, view);
  if (value.image) return element("img", { src: value.image, alt: "An image in the trace" });
  if (value.fields) return fieldsElement(value.fields, view);
  if (value.rows) return tableElement(value, view);
  return element("ol", { class: "items" }, value.items.map((item) => element("li", {}, valueElement(item, view))));
}

/** The pieces of text in a value, in reading order. */
function textsOf(value) {
  if (typeof value === "string") return [value];
  if (value.markdown) return [value.text];
  if (value.image) return ["[image]"];
  if (value.fields) return value.fields.flatMap(([name, item]) => [`${name}:`, ...textsOf(item)]);
  return (value.items ?? value.rows.flat()).flatMap(textsOf);
}

const blockText = (block) => [block.title ?? "", ...(block.values ?? []).flatMap(textsOf)].join(" ");

/** The start of a folded step. Each piece is isolated, so that right-to-left values stay beside their names. */
function glimpseElement(texts) {
  const glimpse = element("span", { class: "glimpse" });
  let room = GLIMPSE_LENGTH;
  for (const text of texts) {
    if (room <= 0) break;
    glimpse.append(isolated(text.slice(0, room)), text.endsWith(":") ? " " : " · ");
    room -= text.length + 1;
  }
  glimpse.lastChild?.remove();
  return glimpse;
}

/** A tool's call or result, or anything else that nobody said. It is folded when long, unless it has a mark. */
function stepElement({ title, values, folded }, view) {
  const texts = values.flatMap(textsOf);
  const length = texts.join(" ").length;
  const body = element("div", { class: "body" }, values.map((value) => valueElement(value, view)));
  if (!length) body.replaceChildren(element("i", { class: "muted" }, "empty"));
  const showsAtOnce = !folded && (length <= FOLD_OVER || body.querySelector("img"));
  const open = Boolean(showsAtOnce || body.querySelector("mark"));
  const summary = element("summary", {}, element("b", {}, marked(title, view.pattern)), glimpseElement(texts));
  return element("details", { class: "step", open }, summary, body);
}

function blockElement(block, view) {
  if (block.heading) return element("h3", {}, block.heading);
  if (!block.role) return stepElement(block, view);
  return element("div", { class: "turn", "data-role": block.role },
    element("div", { class: "speaker" }, marked(block.title, view.pattern)),
    element("div", { class: "said" }, block.values.map((value) => valueElement(value, view))));
}

/**
 * The block at this position of a conversation, framed if the conversation failed there.
 * Each of its `marks` has the `position`, the `check` that failed, and any `text` to highlight.
 */
function blockElementAt({ blocks, marks }, position, view) {
  const marksHere = marks.filter((mark) => mark.position === position);
  if (!marksHere.length) return blockElement(blocks[position], view);
  const pattern = patternFor([...marksHere.map((mark) => mark.text), ...view.words]);
  const drawn = blockElement(blocks[position], { ...view, pattern });
  drawn.open = true;
  const checks = new Set(marksHere.map((mark) => mark.check));
  const caption = element("div", { class: "note" }, `Fails ${[...checks].join(", ")}`);
  return element("div", { class: "failing" }, isolateUsersWords(caption), drawn);
}

/** How to draw blocks: with these words marked and, with `raw`, Markdown as it was typed. */
const viewOf = (words, raw) => ({ words, pattern: patternFor(words), raw });

const hasMarkdown = (blocks) => blocks.some((block) => block.values?.some((value) => value.markdown));
