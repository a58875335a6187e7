"""`--method coro`: the five stages in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from cryproc.errors import TrainingError
from cryproc.features.base import FeatureSet, Floats, Frames
from cryproc.features.coro import CoroFeatures
from cryproc.models.base import Arrays, Example, Model, Scores
from cryproc.models.coro.clusters import cluster
from cryproc.models.coro.identification import cry_windows, likelihood_ratios
from cryproc.models.coro.merging import merge
from cryproc.models.coro.observations import observe
from cryproc.models.coro.tone_units import tone_units
from cryproc.models.hmm.chain import Chain
from cryproc.models.windows import centred_windows
from cryproc.settings import Settings
from cryproc.timeline import Segment, to_frame

_TRACKS = ("cry", "cry_cluster", "log_ratio")
_PARTS = tuple(field.name for field in fields(Chain))


@dataclass(frozen=True, eq=False)
class CoroModel(Model):
    """Only the HMMs are kept. The LSTM trains afresh on whatever `score` is given."""

    section = "coro"
    slow_imports = ("cryproc.models.coro.detector",)
    bundled = "coro"
    variables = ("energy_db", "f0_hz", "periodicity", "centroid_hz", "purity")

    task: str
    classes: tuple[str, ...]
    cry: Chain
    backgrounds: tuple[Chain, ...]

    @classmethod
    def feature_set(cls, settings: Settings) -> FeatureSet:
        return CoroFeatures(settings.coro)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], *, task: str, classes: tuple[str, ...], start: Self | None, settings: Settings
    ) -> Self:
        """The user's cry replaces that of `start`; the user's background, if there is enough, joins that of `start`."""
        from cryproc.models.coro.training import LEAST_BACKGROUND_S, samples, train_chain

        chosen = settings.coro
        cries, others = samples(examples, chosen)
        backgrounds = start.backgrounds if start else ()
        if (seconds := sum(map(len, others)) * chosen.step_s) >= LEAST_BACKGROUND_S:
            states, gaussians = chosen.background_states, chosen.background_gaussians
            backgrounds += (train_chain(others, states=states, gaussians=gaussians, settings=settings),)
        if not backgrounds:
            raise TrainingError(
                f"the labelled audio holds {seconds:.1f} s without cry, and with these feature settings the coro "
                f"method needs {LEAST_BACKGROUND_S:.0f} s; add a recording of the room with an empty label file"
            )
        cry = train_chain(cries, states=chosen.hmm_states, gaussians=chosen.hmm_gaussians, settings=settings)
        return cls(task, classes, cry, backgrounds)

    def score(self, frames: Frames, settings: Settings) -> Scores:
        """`cry` is the LSTM's probability, `cry_cluster` what it was taught, and `log_ratio` the HMMs' opinion."""
        if not len(frames):
            return {name: np.zeros(0, np.float32) for name in _TRACKS}
        chosen, rng = settings.coro, np.random.default_rng(settings.training.seed)
        length, shift = (max(to_frame(time_s, frames.hop_s), 1) for time_s in (chosen.window_s, chosen.shift_s))
        centres = slice(min(shift // 2, len(frames) - 1), None, shift)
        positions = np.arange(len(frames))[centres]

        units = tone_units(frames["energy_db"], frames.hop_s, chosen)
        rows = observe(frames, units)
        windows: Floats = centred_windows(rows, length)[centres].astype(np.float32, order="C")
        ratios = likelihood_ratios(self.cry, self.backgrounds, rows, length=length, centres=centres)
        is_cry = np.zeros(len(windows), bool)
        for unit in units:
            inside = slice(*np.searchsorted(positions, (unit.start, unit.stop)))
            # No cluster's mean can pass a threshold that none of its windows passes.
            if np.any(ratios[inside] > chosen.seed_threshold):
                labels = cluster(windows[inside].reshape(-1, windows[0].size), chosen, rng)
                is_cry[inside] = cry_windows(labels, ratios[inside], chosen)

        probability = is_cry.astype(np.float32)
        if is_cry.any() and not is_cry.all():
            from cryproc.models.coro.detector import self_train

            probability = self_train(windows, is_cry, chosen, rng)
        nearest = np.minimum(np.arange(len(frames)) // shift, len(windows) - 1)
        tracks: list[np.ndarray] = [probability, is_cry, np.clip(ratios, -1000, 1000)]
        return {name: track[nearest].astype(np.float32) for name, track in zip(_TRACKS, tracks, strict=True)}

    def decode(self, scores: Scores, hop_s: float, settings: Settings) -> list[Segment]:
        return merge(scores["cry"], hop_s, settings.coro)

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        chains = (self.cry, *self.backgrounds)
        arrays = {f"{number}.{part}": getattr(chain, part) for number, chain in enumerate(chains) for part in _PARTS}
        return arrays, {"chains": len(chains)}

    @classmethod
    def restore(cls, arrays: Arrays, details: Mapping[str, Any], *, task: str, classes: tuple[str, ...]) -> Self:
        cry, *backgrounds = (
            Chain(*(arrays[f"{number}.{part}"] for part in _PARTS)) for number in range(details["chains"])
        )
        return cls(task, classes, cry, tuple(backgrounds))
