"""Self-training on one site: the student learns from remixes that are harder than what its teacher heard.

docs/self-training.md explains the steps and gives the measured gain.
"""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from cryproc.features.base import Floats, Frames
from cryproc.models.lstm import echo, spectra
from cryproc.models.lstm.guard import Guard, objection
from cryproc.models.lstm.lessons import PIECE_FRAMES, Clip, cry_loudness, overlay, teach
from cryproc.models.lstm.network import Network, build, probabilities
from cryproc.models.lstm.recurrence import MACHINE_LIKENESS, recurrence
from cryproc.models.lstm.rehearsal import Rehearsal, rehearsal
from cryproc.models.lstm.survey import Heard, Survey, survey, suspect

_MOST_S = 2400.0
_HELD_OUT_EVERY = 6
_LONG_ECHO_S = 1.3
"""The bundled network was trained in rooms with a shorter echo than this."""
_LEAST_MACHINE_S = 5.0
_MOST_COPIES = 12.0
_LEAST_CRY_S = 15.0
_NOTHING_TO_LEARN = 0.06
_STEPS_PER_MINUTE = 15
_LEAST_STEPS, _MOST_STEPS = 80, 300
_RATE, _BOLD_RATE = 2e-4, 6e-4
"""The student moves further where the teacher knows more than it does: of machines, or of an echo."""


def self_train(
    teacher: Network, rival: Network, sample: Sequence[Frames], *, tracks: Sequence[int], seed: int
) -> tuple[Network | None, dict[str, Any]]:
    """A student that the guard prefers to `rival` on the task's `tracks`, or None, and the record of the decision."""
    rng = np.random.default_rng(seed)
    powers = _stretches(rng, sample)
    if len(powers) < 2:
        return None, {"reason": "The site has too little audio to self-train on and to check the result."}
    hop_s = sample[0].hop_s
    reverb_s = echo.reverberation_s(powers, hop_s)
    hall_s = reverb_s if reverb_s > _LONG_ECHO_S else 0.0

    def listen(network: Network) -> list[Floats]:
        clear = (echo.dried(power, reverb_s=hall_s, hop_s=hop_s) if hall_s else power for power in powers)
        return [probabilities(network, spectra.to_db(power)) for power in clear]

    answers = listen(teacher)
    recurring = recurrence(powers, [suspect(tracks) for tracks in answers])
    machine_s = hop_s * sum(int((likeness > MACHINE_LIKENESS).sum()) for likeness in recurring.likenesses)
    wary = machine_s >= _LEAST_MACHINE_S
    likenesses = recurring.likenesses if wary else [np.zeros_like(likeness) for likeness in recurring.likenesses]

    def split(answers: list[Floats], *, wary: bool) -> tuple[Survey, Survey]:
        heard = list(map(Heard, powers, answers, likenesses))
        taught = [stretch for number, stretch in enumerate(heard) if number % _HELD_OUT_EVERY]
        return survey(taught, wary=wary), survey(heard[::_HELD_OUT_EVERY], wary=wary)

    site, held_out = split(answers, wary=wary)
    minutes = sum(map(len, powers)) * hop_s / 60
    record: dict[str, Any] = {
        "minutes": round(minutes, 2),
        "long_echo_s": round(hall_s, 2) or None,
        "machine_s": round(machine_s, 1),
        "trusted_cry_s": round(site.trusted * hop_s, 1),
        "doubtful_cry_s": round(site.doubtful * hop_s, 1),
    }
    if recurring.copies > _MOST_COPIES:
        return None, record | {"reason": "Nearly every cry-like sound at the site is a copy of another one."}
    if site.trusted * hop_s < _LEAST_CRY_S or (not wary and site.trusted < site.doubtful):
        return None, record | {"reason": "The sample holds too little clear crying to learn from."}

    loudness = cry_loudness(site.cries.clips)
    guard = Guard(rng, held_out, rehearsal(seed + 1, hall_s), loudness=loudness, tracks=tracks)
    before = guard.examine(rival)
    record["before"] = asdict(before)
    if before.remix_error < _NOTHING_TO_LEARN and not (wary or hall_s):
        return None, record | {"reason": "The site's sound gives the current model no trouble."}

    student = build(teacher.arrays(), teacher.device)
    steps = int(np.clip(_STEPS_PER_MINUTE * minutes, _LEAST_STEPS, _MOST_STEPS))
    lesson = partial(_lesson, rng, rehearsal(seed, hall_s), loudness)
    rate = _BOLD_RATE if wary or hall_s else _RATE
    if wary:
        # Once the student knows the machines, it can tell the cries that sound beside them.
        steps = max(steps // 2, _LEAST_STEPS)
        teach(student, partial(lesson, site), steps=steps, rate=rate)
        site = split(listen(student), wary=False)[0]
    teach(student, partial(lesson, site), steps=steps, rate=rate)

    after = guard.examine(student)
    record["after"] = asdict(after)
    if why := objection(after, before, before if rival is teacher else guard.examine(teacher)):
        return None, record | {"reason": f"The self-trained model was set aside: {why}."}
    gain = f"{before.remix_error:.1%} to {after.remix_error:.1%}"
    return student, record | {"reason": f"Self-training cut the error on known cries in the site's sound from {gain}."}


def _stretches(rng: np.random.Generator, sample: Sequence[Frames]) -> list[Floats]:
    """The sample as mel power, shuffled, in pieces of at most 30 s and `_MOST_S` in all."""
    pieces = [
        frames.cut(start, start + PIECE_FRAMES) for frames in sample for start in range(0, len(frames), PIECE_FRAMES)
    ]
    pieces = [pieces[number] for number in rng.permutation(len(pieces))]
    ends_s = np.cumsum([len(piece) * piece.hop_s for piece in pieces])
    return [spectra.to_power(piece["log_mel"]) for piece in pieces[: np.searchsorted(ends_s, _MOST_S, "right")]]


def _lesson(rng: np.random.Generator, known: Rehearsal, loudness: float, site: Survey) -> Clip:
    """One training window."""
    choice = rng.random()
    if choice < 0.25:
        window = site.stretches.draw(rng)
    elif choice < 0.3:
        window = overlay(rng, known.others.draw(rng).scaled(loudness * spectra.gain(rng, -12, 0)), site.other(rng))
    elif choice < 0.45:
        window = overlay(rng, site.other(rng).scaled(spectra.gain(rng, -10, 0)), site.other(rng))
    elif choice < 0.55 or not site.cries:
        window = overlay(rng, known.cries.draw(rng).scaled(loudness * spectra.gain(rng, -8, 3)), site.other(rng))
    else:
        cry = site.cries.draw(rng).scaled(spectra.colour(rng, 3))
        window = overlay(rng, cry, site.other(rng).scaled(spectra.gain(rng, -6, 6)))
    return window.scaled(spectra.colour(rng, 2))
