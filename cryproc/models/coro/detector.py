"""Stage 5: an LSTM with self-attention learns one recording's clusters (section 2.6). Importing this loads torch."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from cryproc.features.base import Floats
from cryproc.settings.coro import CoroSettings

_LEAST_CLASS_SHARE = 0.2
"""Of each batch, so that one cry in ten quiet minutes is still learned."""


class Detector(nn.Module):
    """Windows of shape (batch, steps, features) to the logits of non-cry and cry. It never draws on torch's RNG."""

    def __init__(self, features: int, settings: CoroSettings, generator: torch.Generator) -> None:
        super().__init__()
        hidden = settings.hidden_units
        self._settings, self._generator = settings, generator
        self.lstm = nn.LSTM(features, hidden, batch_first=True, device="meta")
        self.attention = nn.Linear(hidden, 3 * hidden, device="meta")
        self.classification = nn.Linear(hidden, 2, device="meta")
        bound = 1 / math.sqrt(hidden)
        weights = {
            name: torch.empty(value.shape).uniform_(-bound, bound, generator=generator)
            for name, value in self.state_dict().items()
        }
        self.load_state_dict(weights, assign=True)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        outputs, _ = self.lstm(windows)
        if self.training:
            kept = 1 - self._settings.dropout
            outputs = outputs * (torch.rand(outputs.shape, generator=self._generator) < kept) / kept
        heads = self.attention(outputs).unflatten(2, (3, self._settings.attention_heads, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        weights = torch.softmax(query @ key.mT / math.sqrt(key.shape[-1]), dim=-1)
        return self.classification((weights @ value).mean(dim=2).flatten(1) + outputs.mean(dim=1))


def self_train(windows: Floats, is_cry: NDArray[np.bool_], settings: CoroSettings, rng: np.random.Generator) -> Floats:
    """Train a new detector on windows of both classes, and return its probability of cry for each."""
    inputs, targets = torch.from_numpy(windows), torch.from_numpy(is_cry.astype(np.int64))
    share = np.clip(is_cry.mean(), _LEAST_CLASS_SHARE, 1 - _LEAST_CLASS_SHARE)
    chances = np.where(is_cry, share / is_cry.sum(), (1 - share) / (~is_cry).sum())
    updates = max(math.ceil(settings.epochs * len(windows) / settings.batch_size), settings.min_updates)
    batches = torch.from_numpy(rng.choice(len(windows), (updates, settings.batch_size), p=chances))
    with torch.enable_grad():
        detector = Detector(windows.shape[2], settings, torch.Generator().manual_seed(int(rng.integers(2**31))))
        optimiser = torch.optim.Adam(detector.parameters(), fused=True)
        for update, batch in enumerate(batches):
            optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - update / updates)
            optimiser.zero_grad()
            nn.functional.cross_entropy(detector(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    with torch.no_grad():
        return torch.softmax(detector.eval()(inputs), dim=1)[:, 1].numpy()
