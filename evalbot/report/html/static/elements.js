const RIGHT_TO_LEFT_WORD = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}]+/gu;
const WORD = /[\p{L}\p{M}]+/gu;

/** Builds an element. String children become text nodes, so a trace can never become markup. */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const badge = (text, tone = text) => element("span", { class: "badge", "data-tone": tone }, text);
const button = (words, click, attributes = {}) => element("button", { type: "button", click, ...attributes }, words);
const number = (count) => count.toLocaleString("en");
const pluralize = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The direction of most of the words. The first one misleads where Hebrew opens with an English name. */
function direction(text) {
  const rightToLeft = text.match(RIGHT_TO_LEFT_WORD)?.length;
  if (!rightToLeft) return "ltr";
  return rightToLeft * 2 >= text.match(WORD)?.length ? "rtl" : "ltr";
}

/** A user's words inside one of evalbot's sentences. They keep their own direction, and leave the rest alone. */
const isolated = (text, pattern) => element("bdi", { dir: direction(text) }, marked(text, pattern));

/** A pattern that finds any of these phrases, in any letter case. It is null where there are none. */
function patternFor(phrases) {
  const literals = phrases.filter(Boolean).map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return literals.length ? new RegExp(`(${literals.join("|")})`, "iu") : null;
}

/** The text as nodes, with each match of `pattern` marked. */
function marked(text, pattern) {
  if (!pattern) return [text];
  return text.split(pattern).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}
