import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avr_agents.analysis.ladders import Tally, reach, score
from benchmarks.suite import SKILLS, simulate


def of(*right, first=0, played=20):
    return [Tally(first + place, count, played) for place, count in enumerate(right)]


@pytest.mark.parametrize(
    ("tallies", "value", "where"),
    [
        (of(20, 15, 5, 0), 1.5, "within"),
        (of(20, 12, 4, 0, first=3), 4.25, "within"),
        (of(20, 10, 10, 0), 1.5, "within"),
        (of(20, 8, 16, 4), 2.25, "within"),
        (of(20, 19, 20), 2, "above"),
        (of(2, 0, 0), 0, "below"),
        (of(20), 0, "above"),
    ],
)
def test_the_level_is_where_the_line_crosses_a_half(tallies, value, where):
    found = reach(tallies)
    assert (found.value, found.where) == (pytest.approx(value), where)


def test_an_interval_is_open_where_the_end_of_the_ladder_cannot_be_ruled_out():
    assert reach(of(20, 20, 20))[1:3] == (2, 2)
    assert 1 < reach(of(20, 20, 12)).low < 2
    assert 0 < reach(of(8, 0, 0)).high < 1
    assert reach(of(11, 10, 9))[1:3] == (0, 2)


@settings(max_examples=40)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=10))
def test_a_ladder_turned_upside_down_mirrors_the_level(right):
    found, top = reach(of(*right)), len(right) - 1
    mirrored = reach(of(*(20 - count for count in reversed(right))))
    assert 0 <= found.low <= found.value <= found.high <= top
    assert (mirrored.value, mirrored.high, mirrored.low) == pytest.approx([top - x for x in found[:3]], abs=0.021)


def test_families_count_alike_whatever_their_levels_and_counts():
    found = score([of(20, 20, 20, 20), [Tally(0, 10, 20), Tally(1, 0, 2)]])
    assert found["low"] < found["value"] == pytest.approx(0.625)


@pytest.mark.parametrize("skill", ["weak", "a sudden fall", "slips on 20%, guesses 2%"])
def test_on_a_known_skill_the_estimates_are_unbiased_and_their_intervals_cover(skill):
    found = simulate(SKILLS[skill], 250)
    assert abs(found.bias) < 0.1
    assert abs(found.bias - found.bias_in_full) < 0.01
    assert abs(found.score_bias) < 0.002
    assert 0.92 < found.coverage < 0.995
    assert 0.9 < found.score_coverage < 0.99
    assert found.played < 0.9
