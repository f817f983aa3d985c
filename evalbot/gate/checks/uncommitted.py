"""On GitHub, a judge passes only on its committed record, and not on verdicts that the run just asked for."""

from collections.abc import Iterator

from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

KIND = "uncommitted"


def check(judge: Evidence) -> Iterator[Finding]:
    # Overturned verdicts have a finding of their own, with the same remedy.
    if judge.overturned or not judge.uncommitted.difference(judge.config.waivers):
        return
    yield Finding(
        kind=KIND,
        status="undecided",
        about="judge",
        judge=judge.name,
        headline="the fresh verdicts are not committed yet",
        reasons=["the fresh verdicts are not committed"],
        advice=[how_to_commit("evalbot run")],
        is_missing_evidence=True,
    )


def how_to_commit(command: str) -> Advice:
    """How to get this run's verdicts into the repository. `command` asks for them again."""
    commit = "Commit the fresh `.evalbot/records/`"
    on_github = f"{commit} from the check's artifact, or run `{command}`"
    return Advice(
        text=f"{commit}.",
        on_github=f"{on_github}.",
        with_bot_push=f"{on_github}, or comment `/evalbot record`.",
    )
