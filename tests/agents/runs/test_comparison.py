import pytest
from evaluations import record

import avr_gym
from avr_agents import compare
from avr_agents.runs.settings import describe_run
from avr_agents.runs.writer import RunWriter


@pytest.fixture
def write(tmp_path):
    env = avr_gym.make("RavenFairChoice-v0")

    def write(name, records):
        settings = describe_run(env, "RavenFairChoice-v0", {}, agent=name, episodes=100, runs=2)
        with RunWriter(tmp_path / name, settings) as writer:
            for line in records:
                writer.add(line)
        return tmp_path / name

    return write


def test_runs_are_paired_by_puzzle_id_and_corrected_together(write):
    good = write("good", [record(index, correct=index < 18) for index in range(20)])
    shifted = write("shifted", [record(29 - i, correct=i < 10, puzzle_id=f"puzzle/{i}") for i in range(2, 30)])
    poor = write("poor", [record(index) for index in range(4)])
    apart = write("apart", [record(0, puzzle_id="other")])
    first, second, third = compare([good, shifted, poor, apart])
    assert (first.first, first.second, first.puzzles, first.difference) == (0, 1, 18, pytest.approx(8 / 18))
    assert [found.p for found in (first, second, third)] == pytest.approx([2 / 2**8, 2 / 2**4, 2 / 2**2])
    assert [found.adjusted_p for found in (first, second, third)] == pytest.approx([6 / 2**8, 4 / 2**4, 2 / 2**2])
    margin = 1.959964 * ((9 / 20 + 1 / 20 - (8 / 20) ** 2) / 20) ** 0.5
    assert (first.low, first.high) == pytest.approx((8 / 20 - margin, 8 / 20 + margin))
    assert first.adjusted_low < first.low


def test_runs_that_share_no_puzzle_are_named(write, caplog):
    one, same, apart = (write(name, [record(puzzle_id=name[0])]) for name in ("one", "other", "apart"))
    with pytest.raises(avr_gym.UserError, match=r"share no puzzle .*one and .*apart"):
        compare([one, apart])
    assert len(compare([one, same, apart])) == 1
    assert f"{same} and {apart}" in caplog.text


def test_repeated_runs_are_averaged_for_each_puzzle(write):
    twice = write("twice", [record(index, run, reward=0.5 * run + 0.25) for run in (0, 1) for index in range(3)])
    once = write("once", [record(index, reward=0.25) for index in range(3)])
    (found,) = compare([once, twice], "reward", pairs=[(1, 0)])
    assert (found.puzzles, found.difference, found.p) == (3, 0.25, 0.25)
    with pytest.raises(avr_gym.UserError, match="success_rate"):
        compare([once, twice], "succes_rate")
