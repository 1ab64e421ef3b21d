"""The odd-one-out environments."""

from typing import Any

from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.odd_one_out.puzzle import GRID
from avr_gym.odd_one_out.task import BoxTask, CellTask
from avr_gym.replies import SUBMIT


class OddOneOutEnv(PuzzleEnv):
    """Find the item that differs, and give its box and the features in which it does. See docs/odd-one-out.md."""

    task_type = BoxTask


class OddOneOutDiscreteEnv(DiscreteEnv):
    """Name the cell of a 7×7 grid that holds the odd item. See docs/odd-one-out-discrete.md."""

    task_type = CellTask

    def actions(self) -> list[dict[str, Any]]:
        cells = [{"name": SUBMIT, "arguments": {"cell": cell}} for cell in range(GRID**2)]
        return [*cells, *({"name": tool, "arguments": {}} for tool in CellTask.tools)]
