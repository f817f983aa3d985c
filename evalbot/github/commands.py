"""Reads the `/evalbot` command in a comment."""

import re
from dataclasses import dataclass

from evalbot.gate.consent import CODE_LENGTH

# Only a comment's first line counts, so no quote, fence or hidden HTML can hold a command.
_COMMAND = re.compile(r"[\r\n]*/evalbot(?=\s|$)[ \t]*(?P<name>\S*)(?P<arguments>[^\r\n]*)")
_WORD = re.compile(r'\s*(?:`([^`]+)`|"([^"]+)"|(\S+))')
_CODE = re.compile(f"[0-9a-f]{{{CODE_LENGTH}}}")
_CODES = re.compile(rf"(?:[\s,]*`?{_CODE.pattern}\b`?)*", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str
    codes: list[str]
    """The acceptance or dismissal codes with which the arguments start."""
    reason: str
    """What follows the codes."""

    def split(self, count: int) -> list[str]:
        """`count` words, then the rest. A missing word is empty, and one with spaces comes in backticks."""
        words = []
        rest = self.arguments
        for _ in range(count):
            match = _WORD.match(rest)
            if match is None:
                words.append("")
                continue
            words.append(match[1] or match[2] or match[3])
            rest = rest[match.end() :]
        return [*words, rest.strip()]


def parse_command(body: str) -> Command | None:
    """The command on a comment's first line, if there is one. A bare `/evalbot` asks for help."""
    match = _COMMAND.match(body)
    if match is None:
        return None
    arguments = match["arguments"].strip()
    leading_codes = _CODES.match(arguments)
    assert leading_codes, "the pattern also matches nothing"
    return Command(
        name=match["name"].lower() or "help",
        arguments=arguments,
        codes=_CODE.findall(leading_codes[0].lower()),
        reason=arguments[leading_codes.end() :].strip(),
    )
