"""Values are read as people mean them, in files and in --set."""

import pytest

from avr_cli.options import read_pairs
from avr_gym.runtime.yaml_files import read_yaml

NUMBERS = {"010": 10, "08": 8, "-010": -10, "0": 0, "1_000": 1000, "0x10": 16, "010.5": 10.5, "2.": 2.0, ".5": 0.5}
EXPONENTS = {"1e-3": 0.001, "-1e3": -1000.0, "1.5E3": 1500.0, ".inf": float("inf")}
TEXTS = ("1:3", "9:00", "1:30.5", "2024-08-06", "2024-13-45", "1.2.3", "0-2", "e3")


@pytest.mark.parametrize(("typed", "meant"), (NUMBERS | EXPONENTS | dict(zip(TEXTS, TEXTS))).items())
def test_a_value_is_a_plain_number_or_stays_text(tmp_path, typed, meant):
    (tmp_path / "file.yaml").write_text(f"value: {typed}")
    for read in (read_yaml(tmp_path / "file.yaml"), read_pairs([f"value={typed}"])):
        assert (read["value"], type(read["value"])) == (meant, type(meant))
