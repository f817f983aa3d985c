// Undoes this tab's changes, the last first. The list outlasts a reload.

const MOST_UNDONE = 500;
/** The server's answer where a change can never be undone. */
const CONFLICT = 409;

const undoable = () => storage.get("undo", []);

/** `what` names the change in a sentence. `token` is null for an action that changed nothing. */
function rememberForUndo(token, what, { judge, tab, words, ids, position }) {
  const change = { token, what, place: { judge, tab, words, id: ids[position] } };
  storage.set("undo", [...undoable(), change].slice(-MOST_UNDONE));
  tasks.undoFailed = false;
}

const forgetLastChange = () => storage.set("undo", undoable().slice(0, -1));

/** A change leaves the list only once the server has dealt with it, so trying again undoes the same one. */
async function undoLastChange() {
  const change = undoable().at(-1);
  if (!change) return hint("There is nothing to undo in this tab.");
  try {
    if (change.token) await call("undo", { token: change.token, body: {} });
  } catch (error) {
    tasks.undoFailed = true;
    if (error.status === CONFLICT) forgetLastChange();
    throw new Error(`Could not undo ${change.what}. ${error.message}`);
  }
  forgetLastChange();
  tasks.undoFailed = false;
  if (!tasks.notSaved.size) redraw("alerts");
  fetched.clear();
  state.lastSaved = null;
  await openAt(change.place);
  if (change.token) hint(`Undid ${change.what}.`);
  else hint("Your last action changed nothing, so nothing was undone.");
}

/** Undoes the last change once the saves before it are done. A note that is being typed stays with its trace. */
function undo() {
  const { failures } = tasks;
  const trace = state.shown;
  state.shown = null;
  inTurn(async () => {
    // The change that the rater meant was never saved, and the one before it must stay.
    if (failures !== tasks.failures) return;
    try {
      await undoLastChange();
    } finally {
      resumeIfShown(trace);
    }
  });
}
