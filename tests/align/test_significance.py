"""The statistics behind a claimed gain."""

import pytest
from scipy.stats import binomtest

from evalbot.align.held_out import significance
from evalbot.stats.binomial import mcnemar_gain_p


@pytest.mark.parametrize("broken", [0, 1, 4, 30, 900])
@pytest.mark.parametrize("fixed", [1, 4, 5, 31, 1000])
def test_the_one_sided_test_is_exact(broken, fixed):
    assert mcnemar_gain_p(broken, fixed) == pytest.approx(
        binomtest(fixed, fixed + broken, alternative="greater").pvalue
    )


def test_any_number_of_looks_shares_five_percent():
    assert 0.0499 < sum(map(significance, range(1, 10_000))) <= 0.05
