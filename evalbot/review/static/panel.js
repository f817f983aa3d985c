const says = (who, label, ...rest) =>
  element("div", { class: "row" }, element("span", { class: "grow" }, who), rest, badge(label));
const aside = (text) => text && element("p", { class: "muted small reasoning" }, prose(text));
const quoted = (text) => text && element("p", { class: "muted small reasoning", tabindex: 0 }, text);

/** The server sends `revealed` only for a trace that this rater has labelled. */
function standingElements({ label, severity, revealed }) {
  if (!revealed) return [];
  const { verdict, reasoning, held_out, raters, mode, settled } = revealed;
  const absent = held_out ? "Verdicts on the `test` split stay hidden." : state.judge && "The judge has no current verdict.";
  return [
    says("Your label", label, label === "fail" && severity && badge(severity)),
    ...raters.flatMap((rater) => [says(element("code", {}, rater.name), rater.label), quoted(rater.note)]),
    verdict ? says("The judge", verdict, verdict !== label && badge("disagrees", "warn")) : aside(absent),
    quoted(reasoning),
    quoted(mode && `Failure mode: ${mode}`),
    quoted(settled && `Settled: ${settled}`),
  ].filter(Boolean);
}

function showControls(trace) {
  byId("standing").replaceChildren(...(trace ? standingElements(trace) : []));
  byId("settling").hidden = !trace?.revealed?.disputed;
  byId("new-mode").hidden = true;
  byId("note").disabled = !trace;
  for (const button of byId("controls").querySelectorAll(".two button")) button.disabled = !trace;
}

function showPrevious(trace) {
  byId("previous").hidden = !trace?.revealed || trace.id === state.ids[state.position];
  if (byId("previous").hidden) return;
  const heading = element("h3", {}, "Just saved: ", element("code", {}, trace.id));
  byId("previous").replaceChildren(heading, ...standingElements(trace));
}

function showProgress({ progress, field, counts_in_gate, failure }) {
  const done = progress.fail + progress.pass;
  byId("question").textContent = failure ? `Fail if: ${failure}` : "Is this trace acceptable?";
  byId("progress").replaceChildren(
    element("div", { class: "row" },
      element("b", {}, `${number(done)} of ${number(progress.total)} labelled`),
      element("small", {}, `${number(progress.fail)} fail · ${number(progress.pass)} pass`)),
    element("progress", { max: progress.total, value: done, "aria-label": "Labelled" }),
    aside(progress.bound),
    aside(`Labels go in \`${field}\`.${counts_in_gate ? "" : " The gate counts them once the judge's `label` lists it."}`));
}
