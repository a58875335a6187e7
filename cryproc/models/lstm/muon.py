"""Momentum with orthogonalised updates (Muon), which needs far fewer steps than Adam on a network this small.

torch's own version takes no convolution kernels and computes in bfloat16, which is slow on most CPUs.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value moved near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix


class Muon:
    """Updates have the size that Adam's would have at the same rate."""

    def __init__(self, weights: Iterable[Tensor], *, decay: float) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in weights}
        self._decay = decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 0.05)
                update = _orthogonalised(weight.grad.lerp(momentum, 0.95).reshape(len(weight), -1))
                weight.mul_(1 - rate * self._decay)
                weight.sub_(update.reshape(weight.shape), alpha=rate * 0.2 * max(update.shape) ** 0.5)
