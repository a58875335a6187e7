"""Training windows: banked sounds mixed afresh, at random levels, through a random microphone."""

from collections.abc import Mapping, Sequence

import numpy as np

from cryproc.features.base import Floats
from cryproc.models.lstm import spectra
from cryproc.models.lstm.network import BANDS
from cryproc.models.lstm.tracks import CRY, OVERLAP, SPEECH, TRACKS
from cryproc.synth.voice import log_uniform
from training.lstm.banks import FEATURES, Bank

_BAND_HZ = FEATURES.variables["log_mel"].axis[1].astype(np.float32)  # type: ignore[index]
_OTHERS = {
    "speech": 28,
    "high_speech": 3,
    "synthetic_speech": 2,
    "song": 2,
    "noise": 24,
    "ambience": 4,
    "music": 5,
    "synthetic_music": 5,
    "alarm": 16,
    "siren": 7,
    "cat": 2,
    "bird": 2,
}
"""How often, in a hundred, each bank supplies a sound that is not a cry."""
_OTHER_NAMES = [name for name, share in _OTHERS.items() for _ in range(share)]
_VOICES = {"speech", "high_speech", "synthetic_speech", "song"}


def _envelope(shift: float) -> Floats:
    """The matrix that smooths a spectrum in dB over its harmonics, and moves it up by `shift` bands."""
    weights = np.exp(-0.5 * ((np.arange(BANDS)[:, None] - np.arange(BANDS) + shift) / 5) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)


_FORMANT_SHIFTS = [_envelope(shift) - _envelope(0) for shift in (-7, -5, -3, 3, 5, 7)]


class Mixer:
    """`labels` holds each real cry's `cry`, `exp_cry` and `insp_cry` targets, shape (frames, 3), NaN if unknown.

    The cries numbered in `favoured` are drawn more often.
    """

    def __init__(
        self, rng: np.random.Generator, banks: Mapping[str, Bank], labels: Sequence[Floats], favoured: Sequence[int]
    ) -> None:
        self._rng, self._banks, self._labels = rng, banks, labels
        self._favoured = {
            name: [item for item in banks[name] if item.origin in favoured] for name in ("cry", "dry_cry")
        }

    def window(self, frames: int) -> tuple[Floats, Floats]:
        """Log-mel bands (frames, bands) and their targets (frames, tracks)."""
        rng = self._rng
        targets = np.zeros((frames, len(TRACKS)), np.float32)
        targets[:, OVERLAP] = np.nan
        choice = rng.random()
        if choice < 0.16:
            power = self._plain_cry(targets)
        elif choice < 0.78:
            power = self._cry_in_a_scene(targets)
        elif choice < 0.997:
            power = self._no_cry(targets)
        else:
            power = np.zeros((frames, BANDS), np.float32)
        return spectra.to_db(power), targets

    def _plain_cry(self, targets: Floats) -> Floats:
        power = self._cry(
            targets, "dry_cry" if self._rng.random() < 0.94 else "synthetic_cry", whole=True
        ) * spectra.colour(self._rng, 4.5)
        targets[targets[:, CRY] > 0.5, OVERLAP] = 0
        return power + self._steady(len(targets)) * spectra.gain(self._rng, -75, -30)

    def _cry_in_a_scene(self, targets: Floats) -> Floats:
        rng, frames = self._rng, len(targets)
        bank = "synthetic_cry" if rng.random() < 0.08 else "cry" if rng.random() < 0.8 else "dry_cry"
        cry = self._cry(targets, bank, whole=rng.random() < 0.45) * spectra.colour(rng, 5.5)
        if rng.random() < 0.08:
            neighbour = np.zeros_like(targets)
            second = self._cry(neighbour, "cry", whole=False) * spectra.gain(rng, -6, 0)
            cry = spectra.combine(rng, cry, second)
            np.maximum(targets, neighbour, out=targets)
        floor_db = -rng.triangular(0, 12, 40)
        rest = self._background(frames) * 10 ** (floor_db / 10)
        for _ in range(rng.choice(4, p=[0.33, 0.4, 0.2, 0.07])):
            rest += self._other(targets, rng.triangular(-22, -4, 8), floor_db, whole=rng.random() < 0.35)
        crying = targets[:, CRY] > 0.5
        targets[crying, OVERLAP] = spectra.smooth(rest.sum(axis=1), 17)[crying] > 0.08
        return self._recorded(spectra.combine(rng, cry, rest))

    def _no_cry(self, targets: Floats) -> Floats:
        rng, frames = self._rng, len(targets)
        floor_db = -rng.uniform(3, 35) if rng.random() < 0.6 else -rng.uniform(35, 80)
        background = self._background(frames) * 10 ** (floor_db / 10)
        others = np.zeros_like(background)
        for number in range(rng.choice(4, p=[0.06, 0.62, 0.24, 0.08])):
            others += self._other(targets, -rng.uniform(0, 12) * (number > 0), floor_db, whole=rng.random() < 0.65)
        return self._recorded(spectra.combine(rng, others, background))

    def _place(self, available: int, frames: int, pace: float, *, whole: bool) -> tuple[np.ndarray, slice]:
        """Which frames of a sound to play, and where: through the window if `whole`, or entering or leaving it."""
        rng = self._rng
        index = spectra.excerpt(rng, available, frames if whole else int(frames * rng.uniform(0.2, 1)), pace)
        spare = frames - len(index)
        start = int(np.clip(rng.integers(-spare, 2 * spare + 1), 0, spare))
        return index, slice(start, start + len(index))

    def _cry(self, targets: Floats, bank: str, *, whole: bool) -> Floats:
        rng = self._rng
        pool = self._favoured[bank] if bank in self._favoured and rng.random() < 0.06 else self._banks[bank]
        item = pool[rng.integers(len(pool))]
        pace = log_uniform(rng, 0.55, 1.45) if rng.random() < 0.55 else 1.0
        index, span = self._place(len(item.amplitude), len(targets), pace, whole=whole)
        sound = self._reshaped(item.amplitude[index])
        if item.labels is None:
            labels = self._labels[item.origin]
            targets[span, :3] = labels[np.minimum(((index + 0.5) * item.speed).astype(np.intp), len(labels) - 1)]
            # Parents talk in some clips, and nothing says where.
            targets[span, SPEECH] = np.where((targets[span, CRY] < 0.5) & (sound.sum(axis=1) > 0.003), np.nan, 0)
        else:
            targets[span, :3] = item.labels[index]
        if rng.random() < 0.2:
            # Cleaner than it was recorded: what lies between the harmonics, and between the cries, sinks.
            peaks = spectra.smooth(sound.max(axis=1), 41)[:, None] * spectra.gain(rng, -30, -12)
            sound *= sound / (sound + peaks + np.float32(1e-12)) + np.float32(0.03)
        if rng.random() < 0.3:
            sound *= spectra.to_power(np.linspace(rng.uniform(-5, 5), rng.uniform(-5, 5), len(sound), dtype="f4"))[
                :, None
            ]
        power = np.zeros((len(targets), BANDS), np.float32)
        power[span] = sound
        return power

    def _other(self, targets: Floats, level_db: float, floor_db: float, *, whole: bool) -> Floats:
        rng, frames = self._rng, len(targets)
        # With little context, a meow is the sound most like a cry.
        meow = frames <= 160 and rng.random() < 0.3
        name = str(rng.choice(("cat", "meow"))) if meow else _OTHER_NAMES[rng.integers(len(_OTHER_NAMES))]
        item = self._banks[name][rng.integers(len(self._banks[name]))]
        pace = log_uniform(rng, 0.65, 1.3) if rng.random() < 0.5 else 1.0
        if name == "high_speech":
            pace *= item.speed**-0.8
        index, span = self._place(len(item.amplitude), frames, pace, whole=whole)
        if name == "noise" and rng.random() < 0.15:
            index = index[::-1]
        sound = self._reshaped(item.amplitude[index])
        if name in _VOICES:
            level = spectra.smooth(sound.sum(axis=1), 25)
            audible = level > max(0.01, 0.5 * 10 ** ((floor_db - level_db) / 10))
            targets[span, SPEECH][audible] = 1
        elif name == "music":
            targets[span, SPEECH][targets[span, SPEECH] == 0] = np.nan
        if rng.random() < 0.35:
            # A cry clip brings its own room's noise, which must not become the sign of a cry.
            sound += self._steady(len(sound)) * spectra.gain(rng, -40, -12)
        power = np.zeros((frames, BANDS), np.float32)
        power[span] = sound * (spectra.colour(rng, 5) * 10 ** (level_db / 10))
        return power

    def _reshaped(self, amplitude: np.ndarray) -> Floats:
        """The power of a sound, at times with its formants moved and its harmonics left in place."""
        power = np.square(amplitude, dtype=np.float32)
        if self._rng.random() < 0.5:
            change = _FORMANT_SHIFTS[self._rng.integers(len(_FORMANT_SHIFTS))]
            moved = power * spectra.to_power(spectra.to_db(power + np.float32(1e-7)) @ change)
            return moved * (power.sum() / (moved.sum() + np.float32(1e-12)))
        return power

    def _loop(self, name: str, frames: int) -> Floats:
        item = self._banks[name][self._rng.integers(len(self._banks[name]))]
        sound = np.square(spectra.looped(self._rng, item.amplitude, frames), dtype=np.float32)
        return sound * spectra.colour(self._rng, 4)

    def _steady(self, frames: int) -> Floats:
        return self._loop("steady", frames)

    def _background(self, frames: int) -> Floats:
        if self._rng.random() < 0.3:
            return self._steady(frames)
        share = self._rng.uniform(0.3, 0.98)
        return share * self._loop("ambience", frames) + (1 - share) * self._steady(frames)

    def _recorded(self, power: Floats) -> Floats:
        """Through a microphone, and sometimes a noise suppressor, a gain control or the recorder's hiss."""
        rng = self._rng
        if rng.random() < 0.12:
            floor = np.sort(power[::4], axis=0)[len(power) // 16] * spectra.gain(rng, 3, 10)
            power = power * (np.square(power / (power + floor + np.float32(1e-12))) + spectra.gain(rng, -35, -10))
        if rng.random() < 0.1:
            level = spectra.smooth(power.sum(axis=1), 41) + np.float32(1e-3)
            power = power * (level ** -rng.uniform(0.2, 0.7))[:, None]
        response = spectra.colour(rng, 3)
        if rng.random() < 0.7:
            response = response / (1 + (log_uniform(rng, 60, 600) / _BAND_HZ) ** int(rng.choice([2, 4, 8])))
        if rng.random() < 0.6:
            response = response / (1 + (_BAND_HZ / rng.triangular(1200, 3700, 4200)) ** int(rng.choice([4, 8, 24])))
        power = power * response
        if rng.random() < 0.4:
            power += self._steady(len(power)) * spectra.gain(rng, -60, -28)
        return power
