"""What people may allow, each thing by a code that identifies exactly it."""

from collections.abc import Collection, Sequence

from evalbot.core.digest import digest
from evalbot.gate.result.change import Change
from evalbot.gate.result.finding import AuthorMay as AuthorMay
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.product import ProductFigures

# An author chooses both sides of a collision, so half of these bits are the real strength.
CODE_LENGTH = 24


def code_for(*parts: object) -> str:
    """The code that identifies exactly these things."""
    return digest(parts, CODE_LENGTH)


def code_for_changes(changes: Sequence[Change]) -> str:
    """The code for these moved goalposts, in whatever order."""
    return code_for("goalposts", sorted(digest(change.model_dump(), 64) for change in changes))


def code_for_case(judge: str, definition: object, case: str, own_changes: str | None) -> str:
    """The code for one judge failing one case, as a FATAL or as a broken case, under these product edits."""
    return code_for("failure", judge, definition, case, own_changes)


def code_for_gaps(judges: Sequence[JudgeResult], product: ProductFigures | None) -> str | None:
    """The code for all the evidence that the gating judges lack. None if they lack nothing."""
    on_golden = {judge.name: judge.missing for judge in judges if judge.gate and judge.missing}
    gaps = [on_golden, *_product_gaps(product)]
    if not any(gaps):
        return None
    return code_for("missing", *gaps)


def _product_gaps(product: ProductFigures | None) -> list[object]:
    """What the judges lack on the product, and then any other gap. A code depends on this exact shape."""
    if product is None:
        return [{}]
    gaps: list[object] = [{judge.name: judge.missing for judge in product.judges if judge.missing}]
    if product.base and product.base.missing:
        gaps.append(product.base.missing)
    if not any(judge.gate for judge in product.judges):
        gaps.append("no gating judge")
    if product.missing:
        gaps.append(product.missing)
    return gaps


class Consent:
    """The codes given on the command line. On GitHub, people's comments take their place."""

    def __init__(self, codes: Collection[str] = ()) -> None:
        self._codes = codes

    def acceptance(self, code: str, author_may: AuthorMay) -> str | None:
        """Who accepted, if anyone has."""
        return "--accept" if code in self._codes else None

    def acceptance_of(self, changes: Sequence[Change], author_may: AuthorMay) -> str | None:
        return self.acceptance(code_for_changes(changes), author_may)

    def dismissal(self, code: str, author_may: AuthorMay) -> str | None:
        """Why this failure in the product's traces is a false alarm, if anyone has said so."""
        return None
