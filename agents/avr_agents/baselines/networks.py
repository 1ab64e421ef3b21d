"""A supervised network as it is trained and played, and its file: weights in safetensors, with a record beside them."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from avr_gym.core import references
from avr_gym.core.errors import DataError, UserError, describe
from avr_gym.runtime.files import atomic, blame

FORMAT = 1
ANSWER = "target"
"""The name of the logits of the actions among a network's outputs, and of the right action in a data set's items."""

_RECORD = "avr_gym"


class Blueprint(BaseModel):
    """What builds a network."""

    network: str
    """Its class, as `module:Name`."""
    arguments: dict[str, Any]
    observation_shape: tuple[int, ...]
    actions: int
    targets: dict[str, tuple[int, ...]]
    """The shape of the logits of each auxiliary target, without the batch."""
    choices_only: bool
    """Whether the network gets only the last panels of the observation, one for each action."""


class Record(BaseModel):
    """What a file of weights says about them."""

    format: int = FORMAT
    blueprint: Blueprint
    recipe: dict[str, Any]
    steps: int = 0
    curve: dict[str, list[tuple[float, float]]] = {}


class Network:
    """A module that gets pixels and nothing else. Training and evaluation both call it through this class."""

    def __init__(self, blueprint: Blueprint, device: torch.device) -> None:
        self.blueprint, self.device = blueprint, device
        self.module_type = references.load(blueprint.network)
        if not (inspect.isclass(self.module_type) and issubclass(self.module_type, nn.Module)):
            raise UserError(f"{blueprint.network} is no subclass of torch.nn.Module")
        shape = blueprint.observation_shape
        offered = {
            "shape": (blueprint.actions, *shape[1:]) if blueprint.choices_only else shape,
            "actions": blueprint.actions,
            "targets": blueprint.targets,
        }
        signature = inspect.signature(self.module_type)
        arguments = {name: value for name, value in offered.items() if name in signature.parameters}
        try:
            signature.bind(**arguments, **blueprint.arguments)
        except TypeError as error:
            raise UserError(f"network_args do not fit {blueprint.network}: {error}") from None
        try:
            module = self.module_type(**arguments, **blueprint.arguments)
        except ValidationError as error:
            raise UserError(f"network_args do not fit {blueprint.network}: {describe(error)}") from None
        self.module = cast("nn.Module", module).to(device)

    def logits(self, observations: Tensor) -> dict[str, Tensor]:
        """The logits of the actions and of each auxiliary target, for a batch of observations."""
        blueprint = self.blueprint
        shown = observations[:, -blueprint.actions :] if blueprint.choices_only else observations
        outputs = self.module(shown.to(self.device, non_blocking=True))
        outputs = outputs if isinstance(outputs, Mapping) else {ANSWER: outputs}
        shapes = {ANSWER: (blueprint.actions,), **blueprint.targets}
        for name, shape in shapes.items():
            wanted, found = (len(observations), *shape), tuple(getattr(outputs.get(name), "shape", ()))
            if found != wanted:
                raise UserError(
                    f"{blueprint.network} must return logits of shape {wanted} for {name!r}, not {found or 'none'}"
                )
        return {name: outputs[name] for name in shapes}

    def choose(self, observations: Sequence[np.ndarray] | Tensor) -> list[int]:
        """The most likely action for each observation."""
        self.module.eval()
        with torch.no_grad():
            return self.logits(torch.as_tensor(np.asarray(observations)))[ANSWER].argmax(1).tolist()

    def set_weights(self, weights: Mapping[str, Tensor], file: Path) -> None:
        try:
            self.module.load_state_dict(weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[-1].strip()
            raise DataError(file, f"does not fit {self.blueprint.network} as it is written now: {cause}") from None


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def write(file: Path, tensors: Mapping[str, Tensor], record: Record) -> None:
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    copies = {name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}
    with atomic(file) as scratch:
        try:
            save_file(copies, scratch, {_RECORD: record.model_dump_json()})
        except SafetensorError as error:
            raise DataError(file, f"cannot be written: {error}") from None


def read(file: Path) -> tuple[dict[str, Tensor], Record]:
    try:
        with safe_open(file, "pt") as opened:
            metadata = opened.metadata() or {}
    except SafetensorError:
        raise DataError(file, "is not a safetensors file, or is damaged") from None
    if _RECORD not in metadata:
        raise DataError(file, "was not written by avr-gym train supervised")
    with blame(file):
        record = Record.model_validate_json(metadata[_RECORD])
    if record.format > FORMAT:
        raise DataError(file, "was written by a later release of avr-gym")
    return load_file(file), record


def load(file: Path) -> tuple[Network, Record]:
    """The network whose weights are in a file. Its class is imported from the module that the file names."""
    weights, record = read(file)
    network = Network(record.blueprint, best_device())
    network.set_weights(weights, file)
    return network, record
