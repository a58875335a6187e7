"""`cryproc.annotate`."""

import os
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cryproc.errors import AudioError, UsageError
from cryproc.features import streaming
from cryproc.features.base import Floats, Frames, add_sums
from cryproc.io.audio import open_audio, to_mono
from cryproc.io.config import Address, Config, load_settings
from cryproc.io.location import Location
from cryproc.jobs.work import reading_input
from cryproc.models.base import Model
from cryproc.models.chunked import Chunked
from cryproc.pipeline.plan import Plan, make_plans, needs_labels
from cryproc.settings import Settings
from cryproc.store.series import chunk_frames
from cryproc.timeline import Segment


def annotate(
    audio: Address | ArrayLike,
    rate_hz: int | None = None,
    *,
    task: str | None = None,
    method: str | None = None,
    model: Address | None = None,
    config: Config = None,
) -> list[Segment]:
    """The segments of one recording, as `cryproc run --no-adapt` finds them. Nothing is trained or stored.

    `audio` is a path, an `s3://` address, or samples at `rate_hz` with shape (frames,), (frames, channels) or
    (channels, frames). `model` is a stored model's folder; without it, the method's bundled model is used. Each
    segment has `start_s`, `end_s`, `label`, `confidence` and `prominent`.
    """
    if isinstance(audio, str | os.PathLike) and rate_hz is not None:
        raise UsageError('a file states its own sample rate. Give options by name, as in annotate(path, task="phases")')
    if not isinstance(task, str | None):
        raise UsageError("annotate takes one task; call it once for each")
    settings, tasks = load_settings(config), (task,) if task else ()
    if model is None and config is None:
        plan, loaded = _default(tasks, method)
    else:
        plan, loaded = _prepare(tasks, method, None if model is None else os.fspath(model), settings)
    if isinstance(audio, str | os.PathLike):
        location = Location.parse(audio, settings.input)
        try:
            with reading_input(location), open_audio(location) as opened:
                return _find(opened.blocks(plan.features.rate_hz), plan, loaded, settings)
        except AudioError as error:
            raise AudioError(f"{location}: {error}") from error
    if rate_hz is None:
        raise UsageError("give one file, or samples with their sample rate, as in annotate(samples, rate_hz=44100)")
    return _find([to_mono(audio, rate_hz, plan.features.rate_hz)], plan, loaded, settings)


@lru_cache
def _default(tasks: tuple[str, ...], method: str | None) -> tuple[Plan, Model]:
    return _prepare(tasks, method, None, load_settings(None))


def _prepare(tasks: tuple[str, ...], method: str | None, model: str | None, settings: Settings) -> tuple[Plan, Model]:
    (plan,) = make_plans(tasks, method, model, settings)
    saved = plan.given or plan.bundled
    if saved is None:
        raise UsageError(needs_labels(plan))
    return plan, saved.load()


def _find(blocks: Iterable[Floats], plan: Plan, model: Model, settings: Settings) -> list[Segment]:
    features, size = plan.features, chunk_frames(plan.features.hop_s)
    chunks, sums, samples = [], [], 0
    for values, covered in streaming.chunks(features, blocks, chunk_frames=size):
        chunks.append({name: values[name] for name in model.variables})
        sums.append(streaming.summarise(features, values))
        samples += covered
    total = add_sums(sums)

    def read(start: int, stop: int) -> Frames:
        cuts = [
            (chunks[at], max(start - at * size, 0), stop - at * size) for at in range(start // size, -(-stop // size))
        ]
        joined = {
            name: np.concatenate([chunk[name][first:last] for chunk, first, last in cuts], dtype=np.float32)
            for name in model.variables
        }
        return Frames(joined, features.hop_s, total)

    chunked = Chunked(model, settings, features.hop_s, -(-samples // features.hop), size)
    return chunked.find(read, samples / features.rate_hz).segments
