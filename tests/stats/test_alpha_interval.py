from random import Random

import numpy as np
import pytest

from evalbot.stats.alpha import alpha_interval, ordinal_alpha


def sample(size, seed):
    random = Random(seed)
    truths = random.choices(range(4), weights=[5, 3, 2, 1], k=size)
    return [(truth, truth if random.random() < 0.5 else random.randrange(4)) for truth in truths]


def test_it_is_close_to_resampling_the_items():
    units, random = sample(200, seed=1), Random(2)
    resampled = [ordinal_alpha(random.choices(units, k=len(units))) for _ in range(1000)]
    assert alpha_interval(units) == pytest.approx(np.percentile(resampled, [2.5, 97.5]), abs=0.02)


def test_only_the_seed_moves_it():
    units = sample(50, seed=1)
    assert alpha_interval(units, seed=3) == alpha_interval(reversed(units), seed=3)
    assert alpha_interval(units, seed=3) != alpha_interval(units, seed=4)


@pytest.mark.parametrize("units", [[], [(1, 1)] * 3, [(0, 0), (1, 1)], [(0, 1)] * 3])
def test_it_is_undefined_where_it_would_have_no_width(units):
    assert alpha_interval(units) is None
