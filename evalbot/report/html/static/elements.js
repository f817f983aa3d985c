// Builds elements from text. Every page has these.

/** Builds an element. String children become text nodes, so a trace can never become markup. */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...nodesIn(children));
  return node;
}

/** Flattens nested lists of children, and drops those that a condition left out. */
const nodesIn = (children) => children.flat(Infinity).filter(Boolean);

const badge = (text, tone = text) => element("span", { class: "badge", "data-tone": tone }, text);
const button = (words, click, attributes = {}) => element("button", { type: "button", click, ...attributes }, words);
const number = (count) => count.toLocaleString("en");

function pluralize(count, noun) {
  if (count === 1) return `1 ${noun}`;
  return `${number(count)} ${noun}s`;
}

/** A pattern that finds any of these phrases, in any letter case and spacing. It is null where there are none. */
function patternFor(phrases) {
  const escaped = (phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  const literals = phrases.filter(Boolean).map(escaped);
  if (!literals.length) return null;
  return new RegExp(`(${literals.join("|")})`, "iu");
}

/** Splits text at a pattern that has one group, and draws the matches in one way and the rest in another. */
function mapMatches(text, pattern, drawMatch, drawRest) {
  return text.split(pattern).map((part, index) => {
    if (index % 2) return drawMatch(part);
    return drawRest(part);
  });
}

/** The text as nodes, with each match of `pattern` marked. */
function marked(text, pattern) {
  if (!pattern) return [text];
  return mapMatches(text, pattern, (match) => element("mark", {}, match), String);
}
