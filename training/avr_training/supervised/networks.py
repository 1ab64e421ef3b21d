"""The reference network for a 3 x 3 matrix with choices.

Model folders refer to `MatrixNetwork` by module and name, so neither may change.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field, PositiveInt, validate_call
from torch import Tensor, nn
from torch.nn import functional

from avr_gym.core.errors import UserError

_CONTEXT = 8
_PATCH = 4
"""Pixels along a patch."""


def _mlp(*sizes: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class _Encoder(nn.Module):
    """Turns each panel, on its own, into `groups` short codes."""

    def __init__(self, side: int, channels: Sequence[int], depth: int, width: int, groups: int, code: int) -> None:
        super().__init__()
        self.code = code
        self.of_patch = nn.Linear(_PATCH**2, channels[0])
        layers: list[nn.Module] = []
        side = math.ceil(side / _PATCH)
        for before, after in pairwise(channels):
            for inputs, outputs, stride in [(before, before, 1)] * (depth - 1) + [(before, after, 2)]:
                layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]
            side = math.ceil(side / 2)
        self.convolutions = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.codes = nn.Sequential(
            nn.Linear(channels[-1] * side**2, width, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Linear(width, groups * code),
        )

    def forward(self, panels: Tensor) -> Tensor:
        margin = -panels.shape[2] % _PATCH
        ink = functional.pad(255 - panels.flatten(0, 1), (0, margin, 0, margin))
        # On a CPU, a product over patches is several times faster than a convolution with one input channel.
        patches = ink.unfold(1, _PATCH, _PATCH).unfold(2, _PATCH, _PATCH).flatten(3)
        features = self.convolutions(self.of_patch(patches / 64).relu().permute(0, 3, 1, 2))
        codes = self.codes(features.permute(0, 2, 3, 1).flatten(1))
        return codes.view(*panels.shape[:2], -1, self.code)


class _RowComparer(nn.Module):
    """Scores each choice by how well the row that it completes agrees with the two rows above, in each group."""

    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        self.row = _mlp(3 * code, 2 * width, width)
        self.pattern = _mlp(3 * width, width, width)
        self.fit = nn.Linear(3 * width, width)
        self.score = _mlp(width, width, 1)

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        choices = codes[:, _CONTEXT:]
        above = codes[:, :6].unflatten(1, (2, 3)).transpose(2, 3).flatten(3)
        begun = codes[:, 6:_CONTEXT].transpose(1, 2).flatten(2)[:, None].expand(-1, choices.shape[1], -1, -1)
        rows = self.row(torch.cat([above, torch.cat([begun, choices], 3)], 1))
        first, second, last = rows.split([1, 1, choices.shape[1]], 1)
        mean = (first + second) / 2
        pattern = self.pattern(torch.cat([mean, (first - second).abs(), first * second], 3))
        fit = self.fit(torch.cat([last, (last - mean).abs(), last * mean], 3))
        return self.score((fit + pattern).relu()).sum((2, 3), dtype=torch.float32), pattern[:, 0]


class _ChoiceComparer(nn.Module):
    """With no context, scores each choice by what it has in common with each of the others, in each group."""

    def __init__(self, groups: int, code: int, width: int) -> None:
        super().__init__()
        self.pair = nn.Sequential(nn.Linear(code, code), nn.ReLU())
        self.across_groups = nn.Sequential(nn.Linear(groups * code, width), nn.ReLU())
        self.alone = nn.Linear(groups * code, width)
        self.score = _mlp(4 * width, 2 * width, 1)

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        pairs = self.across_groups(self.pair((codes[:, :, None] - codes[:, None]).abs()).flatten(3))
        own = torch.cat([pairs.mean(2), self.alone(codes.flatten(2))], 2)
        return self.score(torch.cat([own, own - own.mean(1, keepdim=True)], 2))[..., 0].float(), codes.mean(1)


class MatrixNetwork(nn.Module):
    """Describes each panel by a few short codes, and looks for a rule in each of them with one shared network.

    Args:
        shape: Of one observation: eight panels of context and then the choices, or the choices alone.
        actions: The number of choices.
        targets: The shape of the logits of each auxiliary target, without the batch.
        channels: Of a patch, and then after each stage of convolutions. A stage halves the panel.
        depth: Convolutions in a stage.
        panel_width: Features of a panel, from which its codes are made.
        groups: Codes of a panel. There are more if the targets need them.
        code: Numbers in a code.
        width: Features of a row.
    """

    @validate_call
    def __init__(
        self,
        shape: Sequence[int],
        actions: int,
        targets: Mapping[str, Sequence[int]],
        channels: Annotated[Sequence[PositiveInt], Field(min_length=1)] = (32, 32),
        depth: PositiveInt = 1,
        panel_width: PositiveInt = 128,
        groups: PositiveInt = 3,
        code: PositiveInt = 16,
        width: PositiveInt = 64,
    ) -> None:
        super().__init__()
        if len(shape) != 3 or shape[0] not in (actions, _CONTEXT + actions) or shape[1] != shape[2]:
            raise UserError(
                f"the reference network needs a stack of {_CONTEXT} square panels and one for each action as the "
                "observation; name a network of your own"
            )
        self.targets = dict(targets)
        # A target of shape (panels, parts, ...) has a code for each part, so that each code holds one attribute.
        self.groups_of: dict[str, slice] = {}
        taken = 0
        for name, logits in targets.items():
            if len(logits) > 2 and logits[0] == shape[0]:
                self.groups_of[name] = slice(taken, taken + logits[1])
                taken += logits[1]
        groups = max(groups, taken)
        has_context = shape[0] > actions
        self.encoder = _Encoder(shape[1], channels, depth, panel_width, groups, code)
        self.comparer = _RowComparer(code, width) if has_context else _ChoiceComparer(groups, code, width)
        self.heads = nn.ModuleList(
            nn.Linear(code, math.prod(logits[2:]))
            if name in self.groups_of
            else nn.Linear(groups * (width if has_context else code), math.prod(logits))
            for name, logits in targets.items()
        )

    def forward(self, panels: Tensor) -> dict[str, Tensor]:
        codes = self.encoder(panels)
        scores, whole = self.comparer(codes)
        outputs = {"target": scores}
        for (name, logits), head in zip(self.targets.items(), self.heads):
            features = codes[:, :, self.groups_of[name]] if name in self.groups_of else whole.flatten(1)
            outputs[name] = head(features).reshape(-1, *logits)
        return outputs
