"""Small policies that score every answer with the same weights, and so learn in minutes on one core.

Checkpoints refer to these classes by module and name, so neither may change.
"""

import math
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from avr_gym.core.errors import UserError

_CONTEXT = 8
_PATCH, _PATCHES = 5, 4
"""Pixels along a patch, and patches along a quarter of a panel."""
_REGIONS = ((1, 1, 1, 1), (1, 1, 0, 0), (0, 0, 1, 1), (1, 0, 1, 0), (0, 1, 0, 1))
"""The quarters that make up a panel, and each of its halves."""
_NEAR = 0.04
# Sums over the eight context panels that are 0 where a feature stays, steps evenly, or adds up alike in each row.
_IN_CONTEXT = (
    (1, -1, 0, 0, 0, 0, 0, 0),
    (0, 1, -1, 0, 0, 0, 0, 0),
    (0, 0, 0, 1, -1, 0, 0, 0),
    (0, 0, 0, 0, 1, -1, 0, 0),
    (0, 0, 0, 0, 0, 0, 1, -1),
    (1, -2, 1, 0, 0, 0, 0, 0),
    (0, 0, 0, 1, -2, 1, 0, 0),
    (1, 1, 1, -1, -1, -1, 0, 0),
)
# The same for the last row, once a choice is added.
_WITH_CHOICE = (
    (0, 0, 0, 0, 0, 0, 0, -1),
    (0, 0, 0, 0, 0, 0, -1, 0),
    (0, 0, 0, 0, 0, 0, 1, -2),
    (-1, -1, -1, 0, 0, 0, 1, 1),
    (0, 0, 0, -1, -1, -1, 1, 1),
)


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """A last layer that starts at zero, so that the untrained policy picks uniformly."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _standardised(features: Tensor) -> Tensor:
    """Each feature against its mean and spread over the cells or panels of one puzzle."""
    centred = features - features.mean(1, keepdim=True)
    return centred * (centred.square().mean(1, keepdim=True) + 1e-6).rsqrt()


class CellScorer(BaseFeaturesExtractor):
    """Scores each cell of a scene by how far its features are from those of the other cells.

    The first actions must be the cells of a square grid over an RGB image, row by row. The grid is the largest that
    the number of actions allows, and any actions that are left over are tools.
    """

    def __init__(self, observation_space: gym.spaces.Box, actions: int, width: int = 32) -> None:
        super().__init__(observation_space, actions + 1)
        if len(observation_space.shape) != 3 or observation_space.shape[0] != 3:
            raise UserError("the policy 'cells' needs an RGB image as the observation; choose another policy")
        grid = math.isqrt(actions)
        self.encoder = nn.Sequential(
            nn.Conv2d(3, width // 2, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(width // 2, width, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(grid),
        )
        self.compare = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.cell = _silent(width, 1)
        self.tools_and_value = _silent(width, actions - grid**2 + 1)

    def forward(self, scenes: Tensor) -> Tensor:
        off_ground = 4 * (scenes - scenes[:, :, ::8, ::8].flatten(2).median(2).values[:, :, None, None])
        cells = self.encoder(off_ground.contiguous(memory_format=torch.channels_last)).flatten(2).transpose(1, 2)
        contrast = _standardised(cells)
        compared = self.compare(torch.cat([contrast, contrast.abs()], 2))
        return torch.cat([self.cell(compared).squeeze(2), self.tools_and_value(compared.amax(1).detach())], 1)


class ChoiceScorer(BaseFeaturesExtractor):
    """Scores each choice of a matrix by itself: how far each feature then is from the patterns that the context has."""

    def __init__(self, observation_space: gym.spaces.Box, actions: int, width: int = 16) -> None:
        super().__init__(observation_space, actions + 1)
        if len(observation_space.shape) != 3 or observation_space.shape[0] != _CONTEXT + actions:
            raise UserError(
                f"the policy 'choices' needs a stack of {_CONTEXT} panels and one for each action as the observation; "
                "choose another policy"
            )
        self.of_patch = nn.Linear(_PATCH**2, width)
        self.weights = nn.Sequential(nn.Linear(len(_IN_CONTEXT), 32), nn.ReLU(), _silent(32, len(_WITH_CHOICE) + 1))
        self.value = _silent(len(_IN_CONTEXT), 1)
        self.register_buffer("regions", torch.tensor(_REGIONS, dtype=torch.float32))
        self.register_buffer("in_context", torch.tensor(_IN_CONTEXT, dtype=torch.float32).T.contiguous())
        self.register_buffer("with_choice", torch.tensor(_WITH_CHOICE, dtype=torch.float32).T.contiguous())

    def forward(self, panels: Tensor) -> Tensor:
        # On a CPU, a product over patches is several times faster than a convolution with one input channel.
        ink = 1 - functional.interpolate(panels, 2 * _PATCHES * _PATCH, mode="bilinear")
        patches = ink.view(-1, 2, _PATCHES, _PATCH, 2, _PATCHES, _PATCH).permute(0, 1, 4, 2, 5, 3, 6)
        quarters = self.of_patch(patches.reshape(*panels.shape[:2], 4, _PATCHES**2, _PATCH**2)).relu_().mean(3)
        features = _standardised((self.regions @ quarters).flatten(2))
        context, choices = features[:, :_CONTEXT].transpose(1, 2)[:, None], features[:, _CONTEXT:, :, None]
        seen_before = (choices - context[..., :6]).abs().amin(3, keepdim=True)
        misfits = torch.cat([(context @ self.with_choice + choices).abs(), seen_before], 3)
        patterns = ((context @ self.in_context).abs() + _NEAR).log()
        logits = -(self.weights(patterns) * (misfits + _NEAR).log()).sum(3).mean(2)
        return torch.cat([2 * logits, self.value(patterns.mean((1, 2)).detach())], 1)


class _Columns(nn.Module):
    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, scores: Tensor) -> Tensor:
        return scores[:, self.columns]


class _ScoringPolicy(ActorCriticPolicy):
    """A policy whose network gives the logits and the value itself. SB3's linear heads would undo the sharing."""

    scorer: type[BaseFeaturesExtractor]

    def __init__(
        self, observation_space: gym.Space, action_space: gym.spaces.Discrete, lr_schedule: Schedule, **options: Any
    ) -> None:
        scoring = {"actions": int(action_space.n)} | (options.get("features_extractor_kwargs") or {})
        options |= {"net_arch": [], "features_extractor_class": self.scorer, "features_extractor_kwargs": scoring}
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_mlp_extractor()
        self.action_net, self.value_net = _Columns(slice(-1)), _Columns(slice(-1, None))
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)


class CellPolicy(_ScoringPolicy):
    """For a task whose answer is a cell of a square grid over its image."""

    scorer = CellScorer


class ChoicePolicy(_ScoringPolicy):
    """For a task that shows eight panels of a 3 x 3 matrix, and then the choices for the ninth."""

    scorer = ChoiceScorer
