// Keeps right-to-left text in its own direction, and stops it from reordering what stands around it.

const RIGHT_TO_LEFT_WORD = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}]+/gu;
const WORD = /[\p{L}\p{M}]+/gu;
const JSON_KEY = /"[^"]*"\s*:/;
const JSON_STRING = /("(?:[^"\\]|\\.)*")/;

const hasRightToLeft = (text) => text.search(RIGHT_TO_LEFT_WORD) >= 0;

/** The direction of most of the words. The first one misleads where Hebrew opens with an English name. */
function direction(text) {
  const rightToLeft = text.match(RIGHT_TO_LEFT_WORD)?.length;
  if (rightToLeft && rightToLeft * 2 >= text.match(WORD)?.length) return "rtl";
  return "ltr";
}

/** A user's words inside one of evalbot's sentences. They keep their own direction, and leave the rest alone. */
const isolated = (text, pattern) => element("bdi", { dir: direction(text) }, marked(text, pattern));

/** One line of a user's text. JSON reads from left to right, with each of its strings in its own direction. */
function lineElement(line, pattern) {
  if (!hasRightToLeft(line) || !JSON_KEY.test(line)) {
    return element("div", { dir: direction(line) }, marked(line || " ", pattern));
  }
  const stringNodes = (quoted) => ['"', isolated(quoted.slice(1, -1), pattern), '"'];
  return element("div", { dir: "ltr" }, mapMatches(line, JSON_STRING, stringNodes, (rest) => marked(rest, pattern)));
}

/** Isolates the user's words in a sentence such as "Waiver for `a`: …". They start after evalbot's colon. */
function isolateUsersWords(sentence) {
  const ownTexts = [...sentence.childNodes].filter((node) => node instanceof Text);
  if (!ownTexts.some((text) => hasRightToLeft(text.data))) return sentence;
  const words = new Range();
  words.selectNodeContents(sentence);
  for (const text of ownTexts) {
    const [lead] = text.data.split(RIGHT_TO_LEFT_WORD);
    if (lead.includes(": ")) words.setStart(text, lead.lastIndexOf(": ") + 2);
    if (lead !== text.data) break;
  }
  const contents = words.extractContents();
  sentence.append(element("bdi", { dir: direction(contents.textContent) }, contents));
  return sentence;
}

document.querySelectorAll("main :is(p, li, td)").forEach(isolateUsersWords);
