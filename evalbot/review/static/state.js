// What the page knows, how it tells the rater things, and the line in which saves wait.

const SEVERITIES = ["FATAL", "RISKY", "MISSED", "HARMLESS"];
const HINT_MS = 6000;

const byId = (id) => document.getElementById(id);

const state = {
  /** The one judge that is asked about. Blank means all of them. */
  judge: "",
  tab: null,
  /** What was searched for. */
  words: "",
  /** The open queue as it was on opening, so that labelling shifts nothing. */
  ids: [],
  position: 0,
  /** The judges, the queues' sizes and the progress. */
  overview: null,
  /** The trace on screen. It is null while the page moves, so that no key can label a trace unseen. */
  shown: null,
  /** Whether the trace lacked a label on opening. Its verdicts then stay hidden until the rater leaves it. */
  isBlind: false,
  /** The judge whose question a severity or a note is for. */
  selected: null,
  /** Whether the rater has said that the trace fails, and not yet for which judge. */
  awaitsJudge: false,
  /** The `judge` and `name` of a new kind of failure that is being typed. */
  newFailure: null,
  /** The trace whose verdicts show under "Just saved". */
  lastSaved: null,
  showsRawText: false,
};

/** What outlasts a reload. An exported page also outlasts its tab, and keeps apart from other exports. */
const storage = openStorage(byId("export")?.dataset.id);

function openStorage(exportId) {
  const inMemory = new Map();
  const area = () => (exportId ? localStorage : sessionStorage);
  const fullKey = (key) => `evalbot ${exportId ?? ""} ${key}`;
  return {
    /** False once the browser has refused to keep something. */
    works: true,
    get(key, fallback) {
      if (!this.works && inMemory.has(key)) return inMemory.get(key);
      try {
        return JSON.parse(area().getItem(fullKey(key))) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set(key, value) {
      inMemory.set(key, value);
      try {
        area().setItem(fullKey(key), JSON.stringify(value));
      } catch {
        this.works = false;
      }
    },
  };
}

/** Notes that were typed and are not saved yet. They outlast an undo, a failed save and a reload. */
const typedNotes = {
  all: () => storage.get("notes", {}),
  key: (trace, question) => JSON.stringify([trace.id, question.judge]),
  get(trace, question) {
    return this.all()[this.key(trace, question)];
  },
  set(trace, question, text) {
    storage.set("notes", { ...this.all(), [this.key(trace, question)]: text });
  },
  drop(trace, question) {
    const notes = this.all();
    delete notes[this.key(trace, question)];
    storage.set("notes", notes);
  },
};

/** One of evalbot's messages as nodes. Backticks mark a name. */
const prose = (text) => mapMatches(text, /`([^`]*)`/, (name) => element("code", {}, isolated(name)), String);

/** Names for a message, as in "`a`, `b`". */
const named = (names) => [...names].map((name) => `\`${name}\``).join(", ");

/** Replaces an element's content, unless it is the same: a tap on a button that is replaced would be lost. */
function redraw(id, ...content) {
  const parent = byId(id);
  const children = nodesIn(content);
  const isSame = children.length === parent.children.length
    && children.every((child, index) => child.isEqualNode(parent.children[index]));
  if (isSame) return;
  const focused = [...parent.querySelectorAll("button")].indexOf(document.activeElement);
  parent.replaceChildren(...children);
  parent.querySelectorAll("button")[focused]?.focus();
}

/** Shows a message until it is dismissed or replaced. */
function announce(text, tone = "bad") {
  const words = element("span", { class: "grow" }, prose(text));
  const dismiss = button("Dismiss", () => notice.remove());
  const notice = element("div", { class: "notice row", "data-tone": tone }, words, dismiss);
  byId("alerts").replaceChildren(notice);
}

let hintTimer;

/** Says briefly what a key did, or why it did nothing. With no text, it clears the last hint. */
function hint(text = "") {
  byId("hint").replaceChildren(...nodesIn(prose(text)));
  clearTimeout(hintTimer);
  if (text) hintTimer = setTimeout(hint, HINT_MS);
}

/** Work that waits for this takes no time from painting the next trace. Safari has only the timer. */
const afterPaint = () => new Promise((resolve) => (window.requestIdleCallback ?? setTimeout)(resolve, { timeout: 50 }));

/** The saves and moves that wait in line. */
const tasks = {
  last: Promise.resolve(),
  unfinished: 0,
  /** The ids of the traces whose last save failed. */
  notSaved: new Set(),
  /** How often a failed save has taken the page back to its trace. Later tasks then know to give up. */
  failures: 0,
  undoFailed: false,
};

function showSaving() {
  let status = "Saved";
  if (tasks.unfinished) status = "Saving…";
  else if (tasks.notSaved.size) status = "Not saved";
  else if (tasks.undoFailed) status = "Not undone";
  byId("saving").textContent = status;
  showEndOfQueue();
}

/** Runs tasks one after another, behind the page, so that moving on never waits for the disk. */
function inTurn(task) {
  tasks.unfinished += 1;
  showSaving();
  tasks.last = tasks.last.then(async () => {
    try {
      await afterPaint();
      await task();
      if (tasks.unfinished === 1) await refreshOverview();
    } catch (error) {
      announce(error.message);
    }
    tasks.unfinished -= 1;
    showSaving();
  });
}
