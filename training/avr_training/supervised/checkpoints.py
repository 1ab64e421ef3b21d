"""The folder of a supervised run: checkpoints to resume from, the latest weights, logs and the curve."""

from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from avr_agents.baselines import networks
from avr_agents.baselines.networks import Network, Record
from avr_agents.baselines.policy import WEIGHTS
from avr_gym.core.errors import UserError
from avr_gym.runtime.resume import check_same
from avr_training import curves
from avr_training.supervised.recipe import MAY_CHANGE, SupervisedRecipe

_CHECKPOINTS = "checkpoints"
_OPTIMIZER = "optimizer/"


def latest(out: Path) -> Path | None:
    """The last checkpoint in a folder; None in a new one. A folder that holds anything else is refused."""
    found = [file for file in out.glob(f"{_CHECKPOINTS}/*.safetensors") if file.stem.isdecimal()]
    if not found and any(path.is_file() and path.name[0] != "." for path in out.rglob("*")):
        raise UserError(f"{out} is not empty and holds no checkpoint of a supervised run; choose another --out")
    return max(found, key=lambda file: int(file.stem), default=None)


def restore(out: Path, recipe: SupervisedRecipe, network: Network, optimizer: torch.optim.Optimizer) -> Record:
    """Load the last checkpoint in `out`, if there is one, and return the record to go on with."""
    record = Record(blueprint=network.blueprint, recipe=recipe.model_dump(mode="json"))
    file = latest(out)
    if file is None:
        return record
    tensors, before = networks.read(file)
    check_same(out, SupervisedRecipe.read(before.recipe).model_dump(mode="json"), record.recipe, MAY_CHANGE)
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name in [name for name in tensors if name.startswith(_OPTIMIZER)]:
        _, parameter, key = name.split("/")
        state[int(parameter)][key] = tensors.pop(name)
    network.set_weights(tensors, file)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    if before.steps >= recipe.steps:
        return before
    return record.model_copy(update={"steps": before.steps, "curve": before.curve})


def save(out: Path, record: Record, network: Network, optimizer: torch.optim.Optimizer, logged: int) -> None:
    """Write a checkpoint, and then the weights and the logs.

    Args:
        out: The run's folder.
        record: The run so far.
        network: Its network.
        optimizer: Its optimizer.
        logged: The step up to which the logs have the curve already.
    """
    state = optimizer.state_dict()["state"]
    moments = {f"{_OPTIMIZER}{number}/{key}": value for number, held in state.items() for key, value in held.items()}
    (out / _CHECKPOINTS).mkdir(exist_ok=True)
    networks.write(out / _CHECKPOINTS / f"{record.steps}.safetensors", network.module.state_dict() | moments, record)
    networks.write(out / WEIGHTS, network.module.state_dict(), record)
    with SummaryWriter(out / "logs", filename_suffix=f".{record.steps}") as logs:
        for name, points in record.curve.items():
            for step, value in points:
                if step > logged:
                    logs.add_scalar(name, value, step)


def finish(out: Path, record: Record, network: Network) -> None:
    """Draw the curve. The weights are written again, in case a run was killed right after its last checkpoint."""
    networks.write(out / WEIGHTS, network.module.state_dict(), record)
    curves.plot(record.curve, out / "curve.png", "step")
