"""The network, and its pass over a recording of any length."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cryproc.features.base import Floats
from cryproc.models.base import Arrays
from cryproc.models.lstm.tracks import TRACKS

BANDS = 64
BLOCK = 16
"""Frames over which levels are pooled (0.2 s). The network takes a whole number of blocks."""

_RANGE_DB = 70.0
"""Anything further than this under the local peak counts as silence."""
_NEARBY_BLOCKS = 31
_STEP = 4
"""Frames to one step of the LSTM (50 ms)."""
_WINDOW_STEPS, _STRIDE_STEPS = 160, 120
"""The LSTM and the attention see 8 s at a time, every 6 s."""
_WINDOWS_AT_ONCE = 18
_SLAB = 4096
"""Frames encoded at once, so that the maps stay in the processor's cache."""
_CONVOLUTION_REACH, _LEVEL_REACH = 2 * BLOCK, (_NEARBY_BLOCKS + 1) * BLOCK
"""How far, in frames, a step depends on the relative levels, and they on the spectrum."""
_HEADS, _HEAD_SIZE = 2, 24


def relative_levels(log_mel: Tensor) -> Tensor:
    """Each band against the loudest sound within 3 s, and against its own quietest level within 3 s.

    Neither depends on the recorder's gain, and the second does not depend on its frequency response.
    (batch, frames, bands) in dB becomes (batch, 2, frames, bands).
    """

    def highest_nearby(values: Tensor) -> Tensor:
        return functional.max_pool1d(values.mT, _NEARBY_BLOCKS, 1, _NEARBY_BLOCKS // 2).mT

    blocks = log_mel.unflatten(1, (-1, BLOCK))
    peak = highest_nearby(4 * torch.logsumexp(blocks.amax(3) / 4, 2, keepdim=True))
    peak = functional.avg_pool1d(peak.mT, 5, 1, 2, count_include_pad=False).mT[..., None]
    blocks = torch.maximum(blocks, peak - _RANGE_DB)
    floor = -highest_nearby(-blocks.mean(2))[:, :, None]
    # The parts of a complex number lie side by side, which is the layout that the convolutions are fastest on.
    levels = torch.view_as_real(torch.complex(blocks - (peak - 40), blocks.sub_(floor + 10)))
    return levels.mul_(1 / 15).flatten(1, 2).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Log-mel frames in, one logit a frame for each of `TRACKS` out."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            [
                nn.Conv2d(2, 16, (4, 5), (2, 2), (1, 2)),
                nn.Conv2d(16, 24, (4, 3), (2, 2), (1, 1)),
                nn.Conv2d(24, 32, 3, (1, 2), 1),
            ]
        )
        self.residual = nn.Conv2d(32, 32, 3, 1, 1)
        self.projection = nn.Linear(32 * BANDS // 8, 96)
        self.projection_norm = nn.LayerNorm(96)
        self.lstm = nn.LSTM(96, 64, batch_first=True, bidirectional=True)
        self.attention_in = nn.Linear(128, 3 * _HEADS * _HEAD_SIZE)
        self.hidden = nn.Linear(96 + 128 + _HEADS * _HEAD_SIZE, 64)
        self.output = nn.Linear(64, _STEP * len(TRACKS))

    def encode(self, levels: Tensor) -> Tensor:
        """What each step sounds like: `relative_levels` becomes (batch, steps, 96)."""
        for convolution in self.convolutions:
            levels = convolution(levels).relu_()
        levels = levels + self.residual(levels).relu_()
        return self.projection_norm(self.projection(levels.permute(0, 2, 3, 1).flatten(2)))

    def relate(self, steps: Tensor) -> Tensor:
        """Judge each step by its neighbours: (batch, steps, 96) becomes logits (batch, frames, tracks)."""
        states = self.lstm(steps)[0]
        query, key, value = self.attention_in(states).unflatten(2, (3, _HEADS, _HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        hidden = self.hidden(torch.cat([steps, states, attended], dim=2)).relu_()
        return self.output(hidden).unflatten(2, (_STEP, len(TRACKS))).flatten(1, 2)

    def forward(self, log_mel: Tensor) -> Tensor:
        """Logits (batch, frames, tracks) of windows (batch, frames, bands) in dB, up to about 8 s long."""
        return self.relate(self.encode(relative_levels(log_mel)))

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def arrays(self) -> Arrays:
        """A copy of the weights."""
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}


def build(arrays: Mapping[str, np.ndarray], device: str | torch.device = "cpu") -> Network:
    """A network with a copy of these weights. It draws nothing from torch's global random generator."""
    with torch.device("meta"):
        network = Network()
    weights = {name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in arrays.items()}
    network.load_state_dict(weights, assign=True)
    return network


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread, so that results do not depend on the machine's cores and workers do not compete."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _encode_by_slabs(network: Network, log_mel: Tensor) -> Tensor:
    """The steps (steps, 96) of a recording (1, frames, bands), as if it were encoded whole."""
    slabs = []
    for start in range(0, log_mel.shape[1], _SLAB):
        first = max(start - _CONVOLUTION_REACH, 0)
        origin, last = max(first - _LEVEL_REACH, 0), start + _SLAB + _CONVOLUTION_REACH
        levels = relative_levels(log_mel[:, origin : last + _LEVEL_REACH])
        encoded = network.encode(levels[:, :, first - origin : last - origin])
        slabs.append(encoded[0, (start - first) // _STEP :][: _SLAB // _STEP])
    return torch.cat(slabs)


@torch.inference_mode()
def probabilities(network: Network, log_mel: Floats) -> Floats:
    """The tracks (frames, tracks) of a recording (frames, bands). Overlapping windows are cross-faded."""
    count = len(log_mel)
    if not count:
        return np.zeros((0, len(TRACKS)), np.float32)
    padded = np.pad(np.asarray(log_mel, np.float32), ((0, -count % BLOCK), (0, 0)), "edge")
    steps = _encode_by_slabs(network, torch.from_numpy(padded).to(network.device)[None])

    width = min(len(steps), _WINDOW_STEPS)
    starts = [*range(0, len(steps) - width, _STRIDE_STEPS), len(steps) - width]
    taper = np.hanning(width * _STEP + 2)[1:-1, None].astype(np.float32)
    logits, weights = np.zeros((len(padded), len(TRACKS)), np.float32), np.zeros((len(padded), 1), np.float32)
    for first in range(0, len(starts), _WINDOWS_AT_ONCE):
        batch = starts[first : first + _WINDOWS_AT_ONCE]
        windows = network.relate(torch.stack([steps[start : start + width] for start in batch])).cpu().numpy()
        for start, window in zip(batch, windows, strict=True):
            span = slice(start * _STEP, (start + width) * _STEP)
            logits[span] += taper * window
            weights[span] += taper
    return torch.from_numpy(logits / weights)[:count].sigmoid().numpy()


def loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The weighted cross-entropy of an average frame. Targets may be soft; NaN means unknown."""
    known = ~targets.isnan()
    total = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weights * known, reduction="sum")
    return total / logits[..., 0].numel()
