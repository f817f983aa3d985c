"""`prompt`: an LLM judges by a rubric."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean, median_low
from typing import cast

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Fingerprint, Verdict
from evalbot.core.vocabulary import Label
from evalbot.judges import wording
from evalbot.judges.attachments import BLIND_TO_TEXT, Presentation, has_attachments, loses_text, present
from evalbot.judges.base import Declaration, ModelJudge, absent_from_all, fields_hint
from evalbot.judges.kinds import Sources
from evalbot.judges.rubric import Rubric
from evalbot.llm.question import Answer, Ask, Question
from evalbot.stats.voting import answers_needed
from evalbot.traces.fields import lookup, with_lf
from evalbot.traces.golden import label_fields
from evalbot.traces.labels import whole_number
from evalbot.traces.trace import Fields, GoldenTrace, Trace

# Without log-probabilities, confidence is agreement among at least this many answers.
VOTES_FOR_CONFIDENCE = 3


class PromptJudge(ModelJudge):
    wants_confidence = False

    def __init__(self, declaration: Declaration, sources: Sources, rubric: Rubric | None = None) -> None:
        """A `rubric` stands in for the one in the judge's file."""
        super().__init__(declaration)
        self.model = self.config.model or declaration.whole.model or ""
        self._rubric = rubric = rubric or sources.rubrics[self.name]
        self._write = partial(wording.presented, rubric)
        self.rubrics = [rubric.source]
        self._check_shown()
        self.shown = tuple(rubric.placed) or self.shown
        golden = {trace.id: trace for trace in sources.golden(self.name)} if self.config.examples else {}
        self._examples = self._worked_examples(golden)
        self.settings = self._settings()

    def as_early_stage(self) -> "PromptJudge":
        """A copy whose verdicts also say how sure it is."""
        stage = copy(self)
        stage.wants_confidence = True
        return stage

    def fingerprint(self, trace: Trace) -> Fingerprint:
        fingerprint = {"trace": self.digest_of(self.content(trace)), **self.settings}
        # Record format 1 first sent attachments as text, so only traces that have one get this part.
        if treated := self.attachments(trace):
            fingerprint["attachments"] = fingerprint.get("attachments", "") + treated
        return fingerprint

    def definition(self) -> Fingerprint:
        left_out = {"leave_out": digest(sorted(self.config.leave_out))} if self.config.leave_out else {}
        return super().definition() | left_out

    def attachments(self, trace: Trace) -> str:
        """How the trace's attachments reach the model, if it has any."""
        shown = self.content(trace)
        return self._present(shown).attachments if has_attachments(shown) else ""

    def misses_text(self, trace: Trace) -> bool:
        return loses_text(self.content(trace), self._write)

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        super().require_shown_fields(traces)
        for path, line in self._rubric.placed.items():
            if path not in ("context", "messages") and absent_from_all(path, traces):
                cause = f"The rubric places `{path}`, which no trace has."
                raise InputError(cause, fix=fields_hint(traces), file=self._rubric.file, line=line)

    def recall(self, recorded: Verdict) -> Verdict:
        if recorded.grade is None or self.config.scale is None:
            return recorded
        return replace(recorded, verdict=self._label(recorded.grade))

    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        presentation = self._present(self.content(trace))
        if presentation.blind:
            return presentation.blind
        # A golden trace is sent as record format 1 always sent it, and the gate's report names it.
        if not isinstance(trace, GoldenTrace) and self.misses_text(trace):
            return BLIND_TO_TEXT
        fingerprint = digest([self.fingerprint(trace), self.wants_confidence], length=32)
        messages = [*self._question.messages, presentation.message]
        question = self._question._replace(messages=messages, wants_confidence=self.wants_confidence)
        answers: list[Answer] = []
        while needed := self._answers_needed(answers, ask.single):
            key = f"{fingerprint}/{len(answers)}"
            answer = await ask.answer(question._replace(key=key, fewest_calls=needed))
            if isinstance(answer, Failure):
                return answer
            answers.append(answer)
        return self._majority(answers)

    @cached_property
    def _question(self) -> Question:
        """What every trace's question has in common."""
        config, scale = self.config, self.config.scale
        opening = wording.opening(self._rubric, self._examples, scale)
        reply = wording.reply_format(config.response_format, scale)
        return Question("", config.endpoint, self.model, opening, reply, config.params, scale)

    def _present(self, shown: Fields) -> Presentation:
        return present(shown, self._write, self.config.leave_out)

    def _answers_needed(self, answers: list[Answer], single: bool) -> int:
        fails = sum(self._label(answer.choice) == "fail" for answer in answers)
        needed = answers_needed(fails, len(answers) - fails, 1 if single else self.config.repeats)
        if self.wants_confidence and answers and answers[0].confidence is None:
            return max(needed, VOTES_FOR_CONFIDENCE - len(answers))
        return needed

    def _majority(self, answers: list[Answer]) -> Verdict:
        votes = Counter(answer.choice for answer in answers)
        grade = median_low(int(answer.choice) for answer in answers) if self.config.scale else None
        choice = votes.most_common(1)[0][0] if grade is None else grade
        speaker = next(answer for answer in answers if answer.choice == choice)
        verdict = Verdict(self._label(choice), speaker.reasoning, speaker.model, grade)
        spent = sum(a.prompt_tokens for a in answers), sum(a.completion_tokens for a in answers)
        verdict.tokens = {self.model: spent}
        if len(answers) > 1:
            verdict.votes = {str(choice): count for choice, count in sorted(votes.items())}
        if self.wants_confidence:
            sureness = (
                (1.0 if a.confidence is None else a.confidence, self._label(a.choice)) for a in answers
            )
            support = (sure if label == verdict.verdict else 1 - sure for sure, label in sureness)
            verdict.confidence = round(fmean(support), 4)
        return verdict

    def _label(self, choice: str | int) -> Label:
        if isinstance(choice, str):
            return cast(Label, choice)
        # A judge with no cut never gates; only its grade is read.
        return "pass" if choice >= (self.config.cut or 0) else "fail"

    def _settings(self) -> Fingerprint:
        """Parts at their default are left out, so that a later version can add one and stale nothing."""
        config = self.config
        examples = [(list(e.shown.items()), e.answer, e.reasoning) for e in self._examples]
        treated = [example.presentation.attachments for example in self._examples]
        parts = {
            "rubric": digest(self._rubric.source),
            "model": self.model,
            "examples": examples and digest(examples),
            "attachments": any(treated) and digest(treated),
            "params": config.params and digest(config.params),
            "repeats": config.repeats != 1 and config.repeats,
            "endpoint": config.endpoint,
            "response_format": config.response_format != "json_schema" and config.response_format,
            "scale": config.scale,
        }
        return {part: str(value) for part, value in parts.items() if value}

    def _check_shown(self) -> None:
        for path, line in self._rubric.placed.items():
            secret = self.reveals(path)
            if secret or (self.config.show and not any(f"{path}.".startswith(f"{s}.") for s in self.shown)):
                cause = f"The rubric places `{path}`, and {secret or '`show` does not list it.'}"
                fix = "Remove it." if secret else "Add it to `show`."
                raise InputError(cause, fix=fix, file=self._rubric.file, line=line)
        for path in () if self._rubric.placed else self.shown:
            if secret := self.reveals(path):
                fix = "List the fields to show with `show`."
                raise self.declaration.error("show", f"`{path}` is shown by default, and {secret}", fix)

    def _worked_examples(self, golden: dict[str, GoldenTrace]) -> list[wording.Example]:
        if unknown := [id for id in self.config.examples if id not in golden]:
            cause = f"No golden trace has the id {listed(unknown)}."
            raise self.declaration.error("examples", cause, "Name `train` traces.")
        examples = []
        for trace in (golden[id] for id in self.config.examples):
            answer = self._grade_of(trace) if self.config.scale else trace.label
            if trace.split != "train" or answer is None:
                cause = f"The example `{trace.id}` is not a labelled `train` trace."
                fix = "Label it and move it to `train`: a judge cannot be measured on what it was shown."
                raise self.declaration.error("examples", cause, fix)
            self.require(trace)
            presentation = self._present(shown := self.content(trace))
            if presentation.blind:
                cause = f"`{trace.id}` cannot be an example: {presentation.blind.cause}."
                raise self.declaration.error("examples", cause)
            examples.append(wording.Example(shown, presentation, answer, with_lf(trace.note)))
        return examples

    def _grade_of(self, trace: Trace) -> int | None:
        fields = label_fields(self.name, self.config, trace)
        grades = (whole_number(lookup(trace.fields, field)) for field in fields)
        on_scale = [
            g for g in grades if g is not None and self.config.scale and g in self.config.scale.grades
        ]
        return median_low(on_scale) if on_scale else None
