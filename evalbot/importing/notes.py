"""What an import says about some of its traces: each sentence once, with a count and a few places."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from evalbot.traces.importers import Skipped

_PLACES_SHOWN = 3


class Notes:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, sentence: str, place: str) -> None:
        """`sentence` has `{count}` where the number of such places goes."""
        self._counts[sentence] += 1
        if self._counts[sentence] <= _PLACES_SHOWN:
            self._places[sentence].append(place)

    def skip(self, skipped: Skipped) -> None:
        self.add(f"Skipped {{count}}: {skipped.reason}.", skipped.place)

    def sentences(self) -> Iterator[str]:
        for sentence, count in self._counts.items():
            places = ", ".join(self._places[sentence])
            if count > _PLACES_SHOWN:
                places += f" and {count - _PLACES_SHOWN:,} more"
            counted = sentence.replace("{count}", f"{count:,}", 1)
            yield f"{counted} See {places}."
