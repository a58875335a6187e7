"""Train the network for one stage of the recipe in docs/model-card.md."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from cryproc.models.base import Arrays
from cryproc.models.lstm.muon import Muon
from cryproc.models.lstm.network import Network, build, loss, relative_levels
from training.lstm import banks, labels
from training.lstm.mixer import Mixer

_WINDOW_FRAMES = (80, 80, 160, 240, 400, 400, 560, 560, 560, 640, 640, 640, 640, 640, 640, 640)
"""From 1 s to 8 s, so that short clips are as familiar as long recordings."""
_BATCH_FRAMES = 7680
_TRACK_WEIGHTS = torch.tensor([1.0, 0.4, 0.8, 0.07, 0.12])
_DROPOUT = 0.25
_REPORT_STEPS = 500


def train(network: Network, mixer: Mixer, rng: np.random.Generator, *, steps: int, rate: float, out: Path) -> None:
    """A short warm-up, then a linear fall of the rate to 40%. `out` receives a moving average of the weights."""
    named = dict(network.named_parameters())
    matrices = {name for name, weight in named.items() if weight.ndim > 1} - {"output.weight", "convolutions.0.weight"}
    muon = Muon((weight for name, weight in named.items() if name in matrices), decay=0.2)
    adam = torch.optim.Adam([weight for name, weight in named.items() if name not in matrices], fused=True)
    average = build(network.arrays())
    total = 0.0
    for step in range(1, steps + 1):
        frames = int(rng.choice(_WINDOW_FRAMES))
        windows = [mixer.window(frames) for _ in range(_BATCH_FRAMES // max(frames, 160))]
        log_mel, targets = (torch.from_numpy(np.stack(part)) for part in zip(*windows, strict=True))
        encoded = torch.nn.functional.dropout(network.encode(relative_levels(log_mel)), _DROPOUT)
        error = loss(network.relate(encoded), targets, _TRACK_WEIGHTS)
        network.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.param_groups[0]["lr"] = now = rate * min(step / 100, 1 - 0.6 * step / steps)
        adam.step()
        muon.step(now)
        with torch.no_grad():
            for kept, weight in zip(average.parameters(), network.parameters(), strict=True):
                kept.lerp_(weight, max(0.0007, 10 / (step + 10)))
        total += error.item()
        if step % _REPORT_STEPS == 0 or step == steps:
            print(f"step {step}  loss {total / _REPORT_STEPS:.4f}  {time.process_time():.0f} CPU s", flush=True)
            save_file(average.arrays(), out)
            total = 0.0


def averaged(paths: Sequence[Path]) -> Arrays:
    """The mean of several checkpoints of one line of training."""
    checkpoints = [load_file(path) for path in paths]
    return {name: np.mean([weights[name] for weights in checkpoints], axis=0) for name in checkpoints[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with cries.csv and sounds.csv")
    parser.add_argument("out", type=Path, help="the safetensors file to write")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the rendered sounds (1.5 GB)")
    parser.add_argument("--start", type=Path, nargs="+", help="earlier weights, which are averaged")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--rate", type=float, default=0.003)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    rng = np.random.default_rng(args.seed)
    network = build(averaged(args.start)) if args.start else Network()
    targets = labels.given(args.data)
    with_phases = [number for number, tracks in enumerate(targets) if not np.isnan(tracks).any()]
    sounds = banks.load(args.data, args.cache)
    if args.start:
        labels.complete(targets, network, sounds["dry_cry"])
    mixer = Mixer(rng, sounds, targets, with_phases)
    train(network, mixer, rng, steps=args.steps, rate=args.rate, out=args.out)


if __name__ == "__main__":
    main()
