import itertools

import pytest

from retinex_ros.evaluation.timing import Timing, time_in_turn


def test_percentiles_are_in_milliseconds():
    timing = Timing.of([index / 1000 for index in range(101)])
    assert (timing.p50, timing.p99) == pytest.approx((50, 99))


def test_enhancers_take_turns_after_warming_up():
    calls = []
    time_in_turn([lambda _: calls.append("a"), lambda _: calls.append("b")], [None], count=25)
    turns = [(name, len(list(group))) for name, group in itertools.groupby(calls)]
    assert turns == [("a", 3), ("b", 3), ("a", 20), ("b", 20), ("a", 5), ("b", 5)]
