"""`prompt`: an LLM judges by a rubric."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean, median_low
from typing import Self

from evalbot.config.kinds.prompt import PromptConfig
from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Fingerprint, Verdict, total_tokens
from evalbot.core.vocabulary import Label, RecordFormat
from evalbot.judges import wording
from evalbot.judges.attachments import BLIND_TO_TEXT, Presentation, has_attachments, loses_text, present
from evalbot.judges.base import Declaration, ModelJudge, Sources, absent_from_all, fields_hint
from evalbot.judges.left_out import CONVERSATION_PARTS, with_savings, without_parts
from evalbot.judges.rubric import Rubric
from evalbot.judges.unshown_reply import require_reply_shown
from evalbot.llm.question import TOO_LONG, Answer, Ask, Message, ModelChoice, Question
from evalbot.stats.voting import answers_needed
from evalbot.traces.fields import lookup, with_lf
from evalbot.traces.golden import label_fields
from evalbot.traces.labels import whole_number
from evalbot.traces.trace import Fields, GoldenTrace, Trace

# Without log-probabilities, confidence is agreement among at least this many answers.
VOTES_FOR_CONFIDENCE = 3
# A general-purpose rubric places these whether or not the traces have them.
_OPTIONAL_FIELDS = ("context", "messages")


class PromptJudge(ModelJudge):
    """Asks one model, with a rubric and any worked examples."""

    config: PromptConfig
    wants_confidence = False

    def __init__(self, declaration: Declaration, rubric: Rubric, golden: Sequence[GoldenTrace]) -> None:
        """`golden` holds the traces that its `examples` name."""
        super().__init__(declaration)
        self.model = self.config.model or declaration.whole.model or ""
        self._rubric = rubric
        self._write = partial(wording.presented, rubric)
        self.rubrics = [rubric.source]
        if rubric.placed:
            self._check_placed_fields()
            self.shown = tuple(rubric.placed)
        else:
            self._check_default_fields()
        self._examples = self._worked_examples(golden)
        self.settings = self._settings()

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources, rubric: Rubric | None = None) -> Self:
        """Reads its rubric, unless one is given, and the golden traces if it has worked examples."""
        rubric = rubric or sources.rubrics[declaration.name]
        if declaration.config.example_ids:
            return cls(declaration, rubric, sources.golden(declaration.name))
        return cls(declaration, rubric, golden=())

    def in_format(self, record_format: RecordFormat) -> Self:
        judge = super().in_format(record_format)
        # The opening that was built for another format must not come along.
        vars(judge).pop("_question", None)
        return judge

    def as_early_stage(self) -> "PromptJudge":
        """A copy whose verdicts also say how sure it is."""
        stage = copy(self)
        stage.wants_confidence = True
        return stage

    @property
    def models(self) -> list[ModelChoice]:
        return [ModelChoice(self.model, self.config.endpoint)]

    def fingerprint(self, trace: Trace) -> Fingerprint:
        fingerprint = {"trace": self.digest_of(self.content(trace)), **self.settings, **self.format_part}
        # Record format 1 first sent attachments as text, so only traces that have one get this part.
        treatment = self.attachments(trace)
        if treatment:
            fingerprint["attachments"] = fingerprint.get("attachments", "") + treatment
        return fingerprint

    def definition(self) -> Fingerprint:
        parts = super().definition()
        if self.config.cut is not None:
            parts["cut"] = str(self.config.cut)
        if self.config.leave_out:
            parts["leave_out"] = digest(sorted(self.config.leave_out))
        return parts

    def attachments(self, trace: Trace) -> str:
        """How the trace's attachments reach the model, if it has any."""
        shown = self.content(trace)
        if not has_attachments(shown):
            return ""
        return self._present(shown).attachments

    def misses_text(self, trace: Trace) -> bool:
        return loses_text(self._kept(self.content(trace)), self._write)

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        super().require_shown_fields(traces)
        for path, line in self._rubric.placed.items():
            if path not in _OPTIONAL_FIELDS and absent_from_all(path, traces):
                cause = f"The rubric places `{path}`, which no trace has."
                raise InputError(cause, fix=fields_hint(traces), file=self._rubric.file, line=line)
        self._rubric.refuse_blank_placeholders(map(self.content, traces))
        self.require_reply_shown(traces)

    def require_reply_shown(self, traces: Sequence[Trace]) -> None:
        if not self.config.show and not self._rubric.placed:
            require_reply_shown(self.name, traces, self._annotations)

    def recall(self, recorded: Verdict) -> Verdict:
        if recorded.grade is None or self.config.scale is None:
            return recorded
        return replace(recorded, verdict=self.config.label_for(recorded.grade))

    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        presentation = self._present(self.content(trace))
        if presentation.blind:
            return presentation.blind
        # A golden trace is sent as record format 1 always sent it, and the gate's report names it.
        if not isinstance(trace, GoldenTrace) and self.misses_text(trace):
            return BLIND_TO_TEXT
        fingerprint = digest([self.fingerprint(trace), self.wants_confidence], length=32)
        trace_message = wording.with_reminder(presentation.message, self.record_format)
        messages = [*self._question.messages, trace_message]
        question = self._question._replace(messages=messages, wants_confidence=self.wants_confidence)
        question = question._replace(prefix=self._prefix(presentation.message))
        answers: list[Answer] = []
        while True:
            needed = self._answers_needed(answers, ask.single)
            if not needed:
                return self._majority(answers)
            key = f"{fingerprint}/{len(answers)}"
            is_repeated = len(answers) + needed > 1
            answer = await ask.answer(
                question._replace(key=key, fewest_calls=needed, is_repeated=is_repeated)
            )
            if isinstance(answer, Failure):
                return self._with_advice(answer, trace)
            answers.append(answer)

    def bare_question(self, trace: Trace, verdict: Verdict) -> Question:
        rubric = "" if self._rubric.placed else self._rubric.render({})
        messages = [Message("system", rubric), self._present(self.content(trace)).message]
        return self._question._replace(messages=messages)

    @cached_property
    def _question(self) -> Question:
        """What every trace's question has in common."""
        config = self.config
        opening = wording.opening(self._rubric, self._examples, config.scale, self.record_format)
        reply = wording.reply_format(config.response_format, config.scale)
        return Question("", config.endpoint, self.model, opening, reply, config.params, config.scale)

    def _prefix(self, trace_message: Message) -> tuple[Message, ...]:
        """What the prompt has in common with every other trace's, which the provider may cache."""
        opening = tuple(self._question.messages)
        fixed_text = self._rubric.fixed_start
        if fixed_text and trace_message.text.startswith(fixed_text):
            return (*opening, Message("user", fixed_text))
        return opening

    def _present(self, shown: Fields) -> Presentation:
        return present(self._kept(shown), self._write, self.config.leave_out)

    def _kept(self, shown: Fields) -> Fields:
        return without_parts(shown, self.config.leave_out)

    def _with_advice(self, failure: Failure, trace: Trace) -> Failure:
        if not failure.cause.startswith(TOO_LONG):
            return failure
        kept = self._kept(self.content(trace))
        return with_savings(failure, kept, lambda shown: self._present(shown).message.size)

    def _answers_needed(self, answers: list[Answer], single: bool) -> int:
        """The fewest further answers that could settle the verdict. `single` ignores `repeats`."""
        fails = sum(self.config.label_for(answer.choice) == "fail" for answer in answers)
        repeats = 1 if single else self.config.repeats
        needed = answers_needed(fails, len(answers) - fails, repeats)
        if self.wants_confidence and answers and answers[0].confidence is None:
            return max(needed, VOTES_FOR_CONFIDENCE - len(answers))
        return needed

    def _majority(self, answers: list[Answer]) -> Verdict:
        """The verdict of the most common answer, or of the median grade, with that answer's reasoning."""
        votes = Counter(answer.choice for answer in answers)
        choice = votes.most_common(1)[0][0]
        grade = None
        if self.config.scale:
            grade = median_low(int(answer.choice) for answer in answers)
            choice = grade
        chosen = next(answer for answer in answers if answer.choice == choice)
        verdict = Verdict(self.config.label_for(choice), chosen.reasoning, chosen.model, grade)

        verdict.tokens = {self.model: total_tokens(answer.tokens for answer in answers)}
        if len(answers) > 1:
            verdict.votes = {str(choice): count for choice, count in sorted(votes.items())}
        if self.wants_confidence:
            verdict.confidence = self._confidence_in(verdict.verdict, answers)
        return verdict

    def _confidence_in(self, label: Label, answers: list[Answer]) -> float:
        """The mean probability that the answers give to `label`. One with no probability counts as sure."""
        probabilities = []
        for answer in answers:
            confidence = 1.0 if answer.confidence is None else answer.confidence
            if self.config.label_for(answer.choice) == label:
                probabilities.append(confidence)
            else:
                probabilities.append(1 - confidence)
        return round(fmean(probabilities), 4)

    def _settings(self) -> Fingerprint:
        """The parts of the fingerprint that come from the config and the rubric.

        Parts at their default are left out, so that a later version can add one and make no verdict stale.
        """
        config = self.config
        parts = {"rubric": digest(self._rubric.source), "model": self.model}
        if self._examples:
            examples = [(list(each.shown.items()), each.answer, each.reasoning) for each in self._examples]
            parts["examples"] = digest(examples)
        treatments = [example.presentation.attachments for example in self._examples]
        if any(treatments):
            parts["attachments"] = digest(treatments)
        if config.params:
            parts["params"] = digest(config.params)
        if config.repeats != 1:
            parts["repeats"] = str(config.repeats)
        if config.endpoint:
            parts["endpoint"] = config.endpoint
        if config.response_format != "json_schema":
            parts["response_format"] = config.response_format
        if config.scale:
            parts["scale"] = str(config.scale)
        left_out = [part for part in CONVERSATION_PARTS if part in config.leave_out]
        if left_out:
            parts["leave_out"] = ", ".join(left_out)
        return parts

    def _check_placed_fields(self) -> None:
        """Refuses a rubric that places a hidden field, or one that `show` leaves out."""
        file = self._rubric.file
        for path, line in self._rubric.placed.items():
            reason = self.why_hidden(path)
            if reason:
                cause = f"The rubric places `{path}`, and {reason}"
                raise InputError(cause, fix="Remove it.", file=file, line=line)
            is_listed = any(f"{path}.".startswith(f"{shown}.") for shown in self.config.show)
            if self.config.show and not is_listed:
                cause = f"The rubric places `{path}`, and `show` does not list it."
                raise InputError(cause, fix="Add it to `show`.", file=file, line=line)

    def _check_default_fields(self) -> None:
        """Refuses a config that keeps its id or label in a field that is shown by default."""
        for path in self.shown:
            reason = self.why_hidden(path)
            if reason:
                fix = "List the fields to show with `show`."
                raise self.declaration.error("show", f"`{path}` is shown by default, and {reason}", fix)

    def _worked_examples(self, golden: Sequence[GoldenTrace]) -> list[wording.Example]:
        by_id = {trace.id: trace for trace in golden}
        unknown = [id for id in self.config.examples if id not in by_id]
        if unknown:
            cause = f"No golden trace has the id {listed(unknown)}."
            raise self.declaration.error("examples", cause, "Name `train` traces.")
        return [self._worked_example(by_id[id]) for id in self.config.examples]

    def _worked_example(self, trace: GoldenTrace) -> wording.Example:
        answer = self._right_answer(trace)
        if trace.split != "train" or answer is None:
            cause = f"The example `{trace.id}` is not a labelled `train` trace."
            fix = "Label it and move it to `train`: a judge cannot be measured on what it was shown."
            raise self.declaration.error("examples", cause, fix)
        self.require(trace)
        shown = self.content(trace)
        presentation = self._present(shown)
        if presentation.blind:
            cause = f"`{trace.id}` cannot be an example: {presentation.blind.cause}."
            raise self.declaration.error("examples", cause)
        return wording.Example(shown, presentation, answer, with_lf(trace.note))

    def _right_answer(self, trace: GoldenTrace) -> Label | int | None:
        """The trace's label or, for a judge that grades, the median of its raters' grades."""
        if self.config.scale is None:
            return trace.label
        grades = []
        for field in label_fields(self.name, self.config, trace):
            grade = whole_number(lookup(trace.fields, field))
            if grade is not None and grade in self.config.scale.grades:
                grades.append(grade)
        if not grades:
            return None
        return median_low(grades)
