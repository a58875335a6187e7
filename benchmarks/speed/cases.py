"""The groups of measurements. Each yields a case and its result."""

import itertools
import os
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import soundfile as sf

import cryproc
from benchmarks.speed.inputs import RATE_HZ, Inputs
from benchmarks.speed.scale import scale
from benchmarks.speed.services import interfaces, s3
from benchmarks.speed.timing import DETECT, Results, Timed, cpu_s, last_record, shell, steps, wall_s
from tests.support.cohorts import command, differences


def _detect(inputs: Inputs, cohort: Path, model: Path | None = None) -> float:
    """CPU seconds from the files to a finished store, in this process."""
    store = inputs.fresh()
    return cpu_s(lambda: cryproc.run(cohort, store, model=model, adapt=False, measures=False, workers=0))


def _against(audio_s: float, ours_s: float, theirs_s: float, peer: str) -> str:
    return f"{audio_s / ours_s:,.0f} against {audio_s / theirs_s:,.0f} for {peer}: **{theirs_s / ours_s:.1f}x**"


def side_by_side(inputs: Inputs) -> Results:
    """Seconds of audio per CPU second, on one core, after a warm-up."""
    from benchmarks.speed import peers
    from cryproc.models.hmm.baum_welch import MixtureHmm

    cohort = inputs.studio(6, 10)
    files = sorted(cohort.rglob("*.wav"))
    for model in (None, inputs.hmm):
        _detect(inputs, inputs.clips(1), model), _detect(inputs, files[0], model)
    if inputs.yamnet:
        classify = peers.yamnet(inputs.yamnet)
        theirs_s = cpu_s(lambda: [classify(path) for path in files])
        yield "Detection, `lstm`", _against(3600, _detect(inputs, cohort), theirs_s, "YAMNet")
    segmenter = peers.trained_gmm_hmm(9, peers.librosa_features(files[0], 60))
    theirs_s = cpu_s(lambda: [segmenter.predict(peers.librosa_features(path)) for path in files])
    yield "Annotation, `hmm`", _against(3600, _detect(inputs, cohort, inputs.hmm), theirs_s, "librosa + hmmlearn")

    rows, lengths = peers.librosa_features(files[0])[:48000], [80] * 600
    theirs, ours = peers.trained_gmm_hmm(3, rows[:4800]), MixtureHmm(3, 10, n_iter=1).fit(rows[:4800].astype("f4"))
    theirs_s, ours_s = (
        statistics.median(cpu_s(partial(model.fit, data, lengths)) for _ in range(3))
        for model, data in ((theirs, rows), (ours, rows.astype("f4")))
    )
    yield "One Baum-Welch iteration", _against(600, ours_s, theirs_s, "hmmlearn")
    for extension in ("flac", "mp3"):
        yield f"Detection, {extension}", f"{1200 / _detect(inputs, inputs.studio(1, 20, extension)):,.0f}"


def small(inputs: Inputs) -> Results:
    (clip,) = inputs.clips(1).rglob("*.wav")
    samples = sf.read(clip, dtype="float32")[0]

    def call(*arguments: object) -> None:
        subprocess.run(command(*arguments), check=True, capture_output=True)

    yield "`cryproc --help`", f"{wall_s(lambda: call('--help'), 7):.2f} s"
    yield "One 5 s clip, `cryproc run`", f"{wall_s(lambda: call('run', clip, '--out', inputs.fresh()), 5):.1f} s"
    yield (
        "The same again, nothing new",
        f"{wall_s(lambda: call('run', clip, '--out', inputs.folder / 'store'), 3):.1f} s",
    )
    yield "Warm `cryproc.run`", f"{wall_s(lambda: cryproc.run(clip, inputs.fresh()), 5):.2f} s"
    yield "Warm `cryproc.annotate`, file", f"{1000 * wall_s(lambda: cryproc.annotate(clip), 51):.1f} ms"
    yield "Warm `cryproc.annotate`, array", f"{1000 * wall_s(lambda: cryproc.annotate(samples, RATE_HZ), 51):.1f} ms"


def _scaling(inputs: Inputs, name: str, cohort: Path) -> Results:
    """One worker and two, in turns, three times each. The stores stay as `store-1` and `store-2`.

    Start-up is the time of a run on two clips.
    """
    runs: dict[int, list[tuple[Timed, str]]] = {1: [], 2: []}
    for _, workers in itertools.product(range(3), runs):
        store = inputs.fresh(f"store-{workers}")
        os.sync()
        _read_once(cohort)
        timed = shell("run", cohort, "--out", store, "--workers", workers, *DETECT)
        runs[workers].append((timed, steps(store)))
    middle = {workers: sorted(found, key=lambda run: run[0].wall_s)[1] for workers, found in runs.items()}
    for workers, (timed, parts) in middle.items():
        every = ", ".join(f"{run.wall_s:.1f}" for run, _ in runs[workers])
        yield f"{name}, {workers} workers", f"{timed} ({parts}); the median of {every}"
    same = "equal" if not differences(inputs.folder / "store-1", inputs.folder / "store-2") else "NOT equal"
    start_s = {w: shell("run", inputs.clips(2), "--out", inputs.fresh(), "--workers", w, *DETECT).wall_s for w in runs}
    one_s, two_s = (middle[workers][0].wall_s for workers in runs)
    net = f"{(one_s - start_s[1]) / (two_s - start_s[2]):.2f}x less a start-up of {start_s[2]:.1f} s"
    yield "Two workers against one", f"{one_s / two_s:.2f}x, or {net}; the stores are {same}"


def _read_once(cohort: Path) -> None:
    """So that the runs are timed from the page cache, and not by a disk that the workers would share."""
    for path in cohort.rglob("*.*"):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def long(inputs: Inputs) -> Results:
    yield "1 h, 1 worker", str(shell("run", inputs.night(1), "--out", inputs.fresh(), "--workers", 1, *DETECT))
    yield from _scaling(inputs, "16 h", inputs.night(16))
    size = sum(path.stat().st_size for path in (inputs.folder / "store-1/features").rglob("*") if path.is_file())
    yield "Stored features", f"{size / 16e6:.1f} MB per hour"
    yield from _scaling(inputs, "8 h at 48 kHz in stereo", inputs.studio(1, 480))
    store = inputs.fresh()
    yield "16 h, default run", f"{shell('run', inputs.night(16), '--out', store)} ({steps(store)})"


def many(inputs: Inputs) -> Results:
    yield "500 clips", str(shell("run", inputs.clips(500), "--out", inputs.fresh(), *DETECT))
    yield from _scaling(inputs, "48 files of 10 min at 48 kHz in stereo", inputs.studio(48, 10))
    yield from _scaling(inputs, "5000 clips", inputs.clips(5000))
    store = inputs.folder / "store-2"
    yield "5000 clips, nothing new", str(shell("run", inputs.clips(5000), "--out", store, *DETECT))
    yield "`cryproc check`", str(shell("check", inputs.clips(5000)))
    yield "`cryproc status`", str(shell("status", store))
    yield "`open_store` and its segments", f"{wall_s(lambda: cryproc.open_store(store).table('segments'), 3):.2f} s"
    yield "Size of the report", f"{(store / 'report.html').stat().st_size / 1000:.0f} kB"


def methods(inputs: Inputs) -> Results:
    """Ten minutes of labelled audio, in this process: training, five folds, annotation and measures."""
    for task, method in [("cry", "lstm"), ("cry", "hmm"), ("cry", "coro"), ("phases", "lstm"), ("phases", "hmm")]:
        cryproc.run(inputs.labelled(), store := inputs.fresh(), task=task, method=method, workers=0)
        yield f"`{task}`, `{method}`", steps(store)
    cryproc.run(inputs.labelled({"exp_cry": "a"}), other := inputs.fresh("other"), task="prolongations", workers=0)
    yield "`prolongations`", steps(other)
    labels = store / "annotations/phases"
    yield "`cryproc evaluate`", str(shell("evaluate", labels, inputs.labelled(), "--task", "phases"))
    for format in ("textgrid", "parquet"):
        yield (
            f"`cryproc export`, {format}",
            str(shell("export", store, "--format", format, "--out", inputs.fresh("out"))),
        )
    yield "`cryproc plot`", str(shell("plot", store, "ward/0", "--out", inputs.fresh("out") / "plot.png"))


def defaults(inputs: Inputs) -> Results:
    """The default run, with self-training and measures."""
    cohort, store = inputs.wards / "audio" if inputs.wards else inputs.studio(6, 10), inputs.fresh()
    timed, record = shell("run", cohort, "--out", store), last_record(store)
    yield f"{record['counts']['audio_s'] / 60:.0f} min at {len(record['sites'])} sites", f"{timed} ({steps(store)})"
    measures_s = record["seconds"]["measure cry"]
    yield "Added by the measures", f"{measures_s / (timed.wall_s - measures_s):.0%}"
    cryproc.run(inputs.night(1), store := inputs.fresh(), adapt=False, measures=False, workers=0)
    yield (
        "Self-training a 1 h site",
        f"{cpu_s(lambda: cryproc.run(inputs.night(1), store, measures=False, workers=0)):.0f} CPU s",
    )


def formats(inputs: Inputs) -> Results:
    for extension, hours in itertools.product(("flac", "mp3"), (1, 16)):
        timed = shell("run", inputs.night(hours, extension), "--out", store := inputs.fresh(), *DETECT)
        yield f"{hours} h, {extension}", f"{timed} ({steps(store)})"


GROUPS: dict[str, Callable[[Inputs], Results]] = {
    "peers": side_by_side,
    "small": small,
    "long": long,
    "many": many,
    "methods": methods,
    "defaults": defaults,
    "formats": formats,
    "interfaces": interfaces,
    "s3": s3,
    "scale": scale,
}
