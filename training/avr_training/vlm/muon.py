"""Muon for a model's matrices and AdamW for the rest, as the one optimizer that a trainer takes.

`torch.optim.Muon` takes matrices only, one at a time, and in bfloat16, which most CPUs emulate slowly.
"""

from collections import defaultdict
from typing import Any

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2
"""The usual size of AdamW's update. Muon's is scaled to it, so that one learning rate serves both."""


class Muon(torch.optim.AdamW):
    def __init__(self, model: Any, lr: float, weight_decay: float, bf16: bool = False) -> None:
        """With `bf16`, updates are worked out in bfloat16 on a CPU too, as they always are on a GPU."""
        self._bf16 = bf16
        tables = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
        if hasattr(model, "get_output_embeddings"):
            tables.append(model.get_output_embeddings())
        lookups = {id(module.weight) for module in tables}
        matrices: list[Any] = []
        others: list[Any] = []
        for parameter in model.parameters():
            if parameter.requires_grad:
                (matrices if parameter.ndim > 1 and id(parameter) not in lookups else others).append(parameter)
        groups = [{"params": matrices, "weight_decay": weight_decay}, {"params": others, "weight_decay": 0.0}]
        super().__init__(groups, lr, betas=(0.9, 0.98))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        by_shape = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                by_shape[parameter.shape].append(parameter)
        for parameters in by_shape.values():
            self._step_alike(parameters, group["lr"], group["weight_decay"])
        return super().step(closure)

    def _step_alike(self, parameters: list[Any], lr: float, weight_decay: float) -> None:
        gradients = [parameter.grad for parameter in parameters]
        for parameter in parameters:
            parameter.grad = None  # AdamW then passes it by.
            if not self.state[parameter]:
                # AdamW refuses to load a state that has no step.
                self.state[parameter] = {"step": torch.zeros(()), "momentum": torch.zeros_like(parameter)}
        momenta = [self.state[parameter]["momentum"] for parameter in parameters]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, _MOMENTUM)
        stacked = torch.stack(gradients).flatten(2)
        precision = torch.bfloat16 if self._bf16 or stacked.is_cuda else torch.float32
        updates = orthogonalized(stacked.to(precision)).to(parameters[0].dtype)
        scale = _ADAM_RMS * max(updates.shape[1:]) ** 0.5
        torch._foreach_mul_(parameters, 1 - lr * weight_decay)
        torch._foreach_add_(parameters, updates.reshape(-1, *parameters[0].shape).unbind(), alpha=-lr * scale)


def orthogonalized(matrices: Any) -> Any:
    """A batch of matrices with their singular values pushed to about 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
