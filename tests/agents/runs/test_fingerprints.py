import linecache
import os

import pytest

from avr_agents.runs import fingerprints

NOTEBOOK = """
THRESHOLD, EPISODES, calls = 0.5, 100, 0
def bright(image):
    return [row.mean() > THRESHOLD for row in image]
class Base:
    offset = 1
class Mine(Base):
    def act(self, obs):
        global calls
        calls += 1
        return sum(bright(obs)) + self.offset
"""


def in_notebook(cells):
    names = {"__name__": "__main__"}
    # Jupyter keeps the text of each cell in this way.
    linecache.cache["<cell>"] = len(cells), None, cells.splitlines(keepends=True), "<cell>"
    exec(compile(cells, "<cell>", "exec"), names)
    return fingerprints.of_code(names["Mine"])


@pytest.mark.parametrize(
    ("old", "new"), [("0.5", "0.6"), ("mean", "max"), ("offset = 1", "offset = 2"), ("sum", "any")]
)
def test_in_a_notebook_what_the_agent_uses_counts(old, new):
    assert in_notebook(NOTEBOOK.replace(old, new)) != in_notebook(NOTEBOOK)


@pytest.mark.parametrize(("old", "new"), [("100", "200"), ("100, 0", "100, 7")])
def test_in_a_notebook_other_variables_and_its_own_state_do_not(old, new):
    assert in_notebook(NOTEBOOK.replace(old, new)) == in_notebook(NOTEBOOK)


def test_code_that_has_no_text_is_still_told_apart():
    first, again, other = (fingerprints.of_code(eval(f"lambda obs: {choice}")) for choice in (1, 1, 2))
    assert first == again != other


def test_the_plain_attributes_of_a_callable_count():
    class Always:
        def __init__(self, choice):
            self.choice = choice

        def __call__(self, obs):
            return self.choice

    assert fingerprints.of_code(Always(1)) == fingerprints.of_code(Always(1)) != fingerprints.of_code(Always(2))
    assert fingerprints.of_code(Always(1).__call__) != fingerprints.of_code(Always(2).__call__)


def test_large_files_are_known_by_size_and_time(tmp_path, monkeypatch):
    (tmp_path / "weights").write_bytes(b"1234")
    (tmp_path / "loop").symlink_to(tmp_path)
    by_content = fingerprints.of_files([tmp_path])
    os.utime(tmp_path / "weights", (0, 1))
    assert fingerprints.of_files([tmp_path]) == by_content
    monkeypatch.setattr(fingerprints, "MOST_BYTES_READ", 3)
    by_time = fingerprints.of_files([tmp_path])
    os.utime(tmp_path / "weights", (0, 2))
    assert fingerprints.of_files([tmp_path]) != by_time


def test_a_dict_that_a_function_reads_is_its_setting_and_one_that_it_writes_is_its_state():
    config, log = {"choices": [1]}, []

    def reads(obs):
        return config["choices"]

    def writes(obs):
        log.append(obs)

    before = fingerprints.of_code(reads), fingerprints.of_code(writes)
    config["choices"][0] = 8
    writes(0)
    assert fingerprints.of_code(reads) != before[0]
    assert fingerprints.of_code(writes) == before[1]
