// The page's connection to `evalbot review`.

/** Calls the server. An error has the `status` of the answer, if there was one. */
async function call(path, { body, ...query } = {}) {
  const parameters = new URLSearchParams({ judge: state.judge, queue: state.tab ?? "", ...query });
  let response;
  try {
    response = await fetch(`/api/${path}?${parameters}`, {
      method: body ? "POST" : "GET",
      headers: { "X-Token": localStorage.getItem("token"), "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error("`evalbot review` does not answer. Start it again, and open the address that it prints.");
  }
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function nextStepElements() {
  if (!["changed", "product"].includes(state.tab)) return remark("Choose a queue above.");
  return remark("Run the check again to see what your labels change. Then read the diff, and commit it.");
}

addEventListener("beforeunload", (event) => {
  if (tasks.unfinished || Object.values(typedNotes.all()).some(Boolean)) event.preventDefault();
});
