"""Which of a judge's golden traces `align` may use, and for what."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalbot.compare.sample import require_fail_and_pass
from evalbot.core.errors import InputError, listed
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import quoted
from evalbot.gate.text_index import identity
from evalbot.traces.trace import GoldenTrace


@dataclass(frozen=True)
class Splits:
    """The golden traces, by their use."""

    counted: Sequence[GoldenTrace]
    """All that the gate counts."""
    dev: Sequence[GoldenTrace]
    """Those that the writer may read, and that edits are chosen on."""
    train: Sequence[GoldenTrace]
    """Those that may become worked examples."""
    test: Sequence[GoldenTrace]
    copies: Mapping[str, Sequence[GoldenTrace]]
    """For each trace's id, all the traces with its content, itself included."""

    def is_held_out(self, trace: GoldenTrace) -> bool:
        """Whether the trace or a copy of it is in `test`."""
        return any(copy.split == "test" for copy in self.copies[trace.id])


def splits_of(judge: Evidence, rubric_file: str) -> Splits:
    """Sorts the judge's traces. Raises InputError if they cannot both guide an edit and test it."""
    counted = list(judge.counted.values())
    copies = _copies(judge)
    test = [trace for trace in counted if trace.split == "test"]
    dev = [trace for trace in counted if trace.split == "dev" and _may_guide(trace, copies[trace.id])]
    train = []
    for trace in judge.traces:
        if trace.id not in judge.config.example_ids and _may_be_example(trace, copies[trace.id]):
            train.append(trace)

    quoted_from_test = sorted(set(quoted(judge)) & {trace.id for trace in test})
    if quoted_from_test:
        cause = (
            f"The rubric quotes {listed(quoted_from_test, 3)} from `test`, so no edit can be tested there."
        )
        raise InputError(cause, fix="Remove the quotation.", file=rubric_file)
    for name, traces in (("test", test), ("dev", dev)):
        if not traces:
            cause = f"`{judge.name}` has no labelled `{name}` trace."
            raise InputError(
                cause, fix="Run `evalbot split`: edits are chosen on `dev`, and tested on `test`."
            )
    require_fail_and_pass(dev, "Label more `dev` traces.")
    return Splits(counted, dev, train, test, copies)


def _copies(judge: Evidence) -> dict[str, list[GoldenTrace]]:
    by_content: defaultdict[object, list[GoldenTrace]] = defaultdict(list)
    for trace in judge.traces:
        by_content[identity(judge.content(trace))].append(trace)
    return {trace.id: traces for traces in by_content.values() for trace in traces}


def _may_guide(trace: GoldenTrace, copies: Sequence[GoldenTrace]) -> bool:
    """A copy of a `test` trace must not reach the writer, and no rubric can meet two labels for one text."""
    return all(copy.split != "test" and copy.label in (None, trace.label) for copy in copies)


def _may_be_example(trace: GoldenTrace, copies: Sequence[GoldenTrace]) -> bool:
    """An example would give away the answer to any copy of it that is counted."""
    if not trace.label:
        return False
    return all(copy.split == "train" and copy.label == trace.label for copy in copies)
