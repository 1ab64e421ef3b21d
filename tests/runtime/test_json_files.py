import json
import random

import pytest
from fuzzing import ATOMS, Tally, garbled, tries

from avr_gym import DataError
from avr_gym.runtime import json_files
from avr_gym.runtime.json_files import read_members


@pytest.fixture
def small_window(monkeypatch):
    """So that a small file makes the window move, with values across its edge."""
    monkeypatch.setattr(json_files, "MAX_TASK_CHARS", 40)
    monkeypatch.setattr(json_files, "_READ_AHEAD", 47)


@pytest.mark.usefixtures("small_window")
def test_members_are_those_that_the_standard_library_reads(tmp_path):
    rng, tally, path = random.Random(0), Tally(), tmp_path / "a.json"
    for _ in range(tries(0.02)):
        whole = {f"é{number}": rng.choice([*ATOMS, [1, {"🙂": 2}]]) for number in range(rng.randrange(12))}
        space = rng.choice(["", " ", "\r\n", " " * 4]), " " * rng.choice([0, 100])
        text = json.dumps(whole, separators=(f",{space[0]}", f"{space[0]}:"), ensure_ascii=False).join([space[1]] * 2)
        given = rng.choice([text, garbled(rng, text)])
        path.write_bytes(given.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]), "replace"))
        try:
            members = list(read_members(path, "JSON"))
        except DataError:
            members = []
        tally["loaded" if members else "refused"] += 1
        assert given != text or members == list(whole.items())
        assert not members or repr(members) == repr(list(json.loads(path.read_bytes()).items()))
    tally.report("large JSON files")
    assert min(tally["loaded"], tally["refused"]) > tally.total() / 5


@pytest.mark.usefixtures("small_window")
@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('"z": [' + "1," * 20 + "1]}", "limit of 40 characters is passed by the value that starts in line 31"),
        ('"z": [' + "1," * 99 + "1]}", "limit of 40 characters"),
        ('"z": "' + "x" * 99 + '"}', "limit of 40 characters"),
        ('"z": ' + "1" * 99 + "}", "limit of 40 characters"),
        ('"z": [1,\n]}', "line 3[12]"),
        ("}", "Expecting a key in double quotes in line 31"),
        ('"\\ud800": 1}', "printable characters"),
        ('"3": 1}', "'3' occurs twice"),
        ('"z": 1', "Expecting ',' or '}'"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, last, cause):
    (tmp_path / "a.json").write_text("{" + "".join(f'"{number}": 1,\n' for number in range(30)) + last)
    with pytest.raises(DataError, match=rf"a\.json: .*{cause}"):
        list(read_members(tmp_path / "a.json", "JSON"))
