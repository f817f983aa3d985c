// Items stay JSON until they are listed, a page at a time, so that a report on 10,000 traces opens at once.
const PAGE_SIZE = 25;
const IMAGE = /(data:image\/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*)/;
let strings;

/** Undoes `_Page.packed`: each value stands once on the page, and items refer to it by its index. */
function unpack(packed) {
  strings ??= JSON.parse(document.getElementById("strings").textContent);
  const [[id, place, url], [keys, badges, remarks], ...texts] = packed.map((index) => strings[index]);
  return { id, place, url, keys, badges, remarks, texts };
}

/** Each line takes its own direction. */
function lines(text, words) {
  return text.split("\n").map((line) => element("div", { dir: direction(withoutImages(line)) },
    line.split(IMAGE).flatMap((part, index) =>
      index % 2 ? element("img", { src: part, alt: "An image in the trace" }) : marked(part, patternFor(words)))));
}

const withoutImages = (text) => text.split(IMAGE).map((part, index) => (index % 2 ? "[image]" : part)).join("");

/** Where the first word is found, or else the first text: of a conversation, its last turn. */
function preview(item, words) {
  const texts = item.texts.map(([, text]) => withoutImages(text));
  const text = texts.find((each) => words.length && each.toLowerCase().includes(words[0])) ?? texts[0];
  const found = words.length ? text.toLowerCase().indexOf(words[0]) : -1;
  const start = found >= 0 ? Math.max(0, found - 20) : text.startsWith("[") ? text.lastIndexOf("\n\n[") + 1 : 0;
  const shown = (start ? "…" : "") + text.slice(start, start + 300);
  return element("div", { class: "preview", dir: direction(shown) }, marked(shown, patternFor(words)));
}

function itemElement(item, words) {
  const place = item.url ? element("a", { href: item.url }, item.place) : item.place;
  const head = element("div", { class: "row" },
    element("code", { class: "entry-id" }, marked(item.id, patternFor(words))),
    item.badges.map((text) => badge(text)),
    element("small", {}, marked(item.remarks.join(" · "), patternFor(words))),
    element("small", { class: "end" }, place));
  if (!item.texts.length) return element("div", { class: "entry bare", tabindex: -1 }, head);
  const fields = item.texts.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, lines(text, words))]);
  return element("details", { class: "entry" }, element("summary", {}, head, preview(item, words)), element("dl", {}, fields));
}

function explore(root) {
  const part = (selector) => root.querySelector(`:scope > ${selector}`);
  const [search, status] = [part(".explorer-bar input"), part(".explorer-bar span")];
  const [list, more, noun] = [part(".entries"), part(".more"), root.dataset.noun];
  const cells = [...root.querySelectorAll("[data-cell]")];
  let items, found, words, chosen = cells.find((cell) => cell.dataset.cell === root.dataset.open);

  const haystack = (item) => item.haystack ??=
    [item.id, ...item.badges, ...item.remarks, ...item.texts.map(([, text]) => withoutImages(text))].join("\n").toLowerCase();

  function showMore() {
    const shown = list.childElementCount;
    list.append(...found.slice(shown, shown + PAGE_SIZE).map((item) => itemElement(item, words)));
    more.hidden = list.childElementCount === found.length;
    return list.children[shown];
  }

  function show() {
    words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const cell of cells) cell.setAttribute("aria-pressed", cell === chosen);
    list.replaceChildren();
    list.scrollTop = 0;
    if (cells.length && !chosen && !words.length) {
      status.textContent = `Click to list the ${noun}s behind a figure.`;
      more.hidden = true;
      return;
    }
    items ??= JSON.parse(part("script").textContent).map(unpack);
    const inCell = items.filter((item) => !chosen || item.keys.includes(chosen.dataset.cell));
    found = inCell.filter((item) => words.every((word) => haystack(item).includes(word)));
    const name = chosen ? `${chosen.dataset.name || chosen.dataset.cell}: ` : "";
    status.textContent = name + (words.length ? `${number(found.length)} of ` : "") + pluralize(inCell.length, noun);
    showMore();
  }

  root.addEventListener("click", (event) => {
    const cell = event.target.closest("[data-cell]");
    if (!cell) return;
    chosen = cell === chosen ? undefined : cell;
    show();
    // On a phone the list starts below the screen.
    if (chosen) (list.firstElementChild ?? status).scrollIntoView({ block: "nearest" });
  });
  // A search covers every cell. A click on one then narrows it.
  search.addEventListener("input", () => {
    if (!words.length) chosen = undefined;
    show();
  });
  more.addEventListener("click", () => {
    // The button may vanish, and the keyboard should go on from the first new item.
    const first = showMore();
    list.scrollTop = first.previousElementSibling.offsetTop;
    (first.querySelector("summary") ?? first).focus();
  });
  show();
}

document.querySelectorAll(".explorer").forEach(explore);
