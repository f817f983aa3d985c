from random import Random

import pytest

from evalbot.stats.separation import every_cut, item_shares, leads_clearly, mean_separation


def test_the_items_shares_add_up_to_the_separation():
    table = [[0, 0, 0, 0], [5, 9, 2, 1], [1, 4, 20, 7], [0, 2, 11, 40]]
    shares = item_shares(table, every_cut(table))
    total = sum(table[row][column] * shares[row][column] for row in range(4) for column in range(4))
    assert total == pytest.approx(mean_separation(table))


def leads_found(first_accuracy, second_accuracy, trials=400):
    """How often one judge is called better, on 20 failures and 80 passes."""
    chance = Random(0)
    shares = item_shares([[20, 0], [0, 80]], [{0}])

    def share(truth, accuracy):
        given = truth if chance.random() < accuracy else 1 - truth
        return shares[truth][given]

    found = 0
    for _ in range(trials):
        truths = [0] * 20 + [1] * 80
        differences = [share(truth, first_accuracy) - share(truth, second_accuracy) for truth in truths]
        found += leads_clearly(differences) or leads_clearly([-each for each in differences])
    return found / trials


def test_equal_judges_are_seldom_told_apart_and_unequal_ones_mostly():
    assert leads_found(0.8, 0.8) < 0.07
    assert leads_found(0.95, 0.7) > 0.8
