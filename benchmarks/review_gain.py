"""F1 against the minutes corrected in reviews, on sites that are unlike the network's training data.

    python -m benchmarks.review_gain DATA WORK [--sites NAME ...] [--rounds 2 2 4]

Only every other recording of a site is open to review, and F1 is taken on the rest. The true labels stand in for
the person who corrects the drafts. Each round is `cryproc review`, `cryproc review --take` and `cryproc run`.
"""

import argparse
from pathlib import Path

import numpy as np

import cryproc
from benchmarks import unlike_sites
from cryproc.io.labels import read_labels
from cryproc.io.labels.lab import format_lab
from cryproc.io.location import Location
from cryproc.metrics.frames import confusion, figures
from cryproc.query.review import kept
from cryproc.query.review.prepare import prepare
from cryproc.query.review.take import take
from cryproc.query.store import Store
from cryproc.settings.labels import LabelSettings
from cryproc.timeline import Interval

_SITES = [site for site in unlike_sites.SITES if site != "no-cry"]


def _labels(path: Path) -> list[Interval]:
    return read_labels(Location.parse(path), LabelSettings()).intervals


def _f1(work: Path, store: Store) -> float:
    counts = np.zeros((2, 2), np.int64)
    for row in store.table("recordings").itertuples():
        name = f"{row.site}/{row.recording}.lab"
        truth, found = _labels(work / "truth" / name), _labels(work / "store/annotations/cry" / name)
        counts += confusion(truth, found, ("background", "cry"), [(0, row.duration_s)])
    return float(figures(counts, 1)["f1"])


def _review(work: Path, store: Store, folder: Path, minutes: float) -> tuple[float, str]:
    """The minutes that were corrected, and the accuracy that the review estimates."""
    clips = prepare(store, Location.parse(folder), minutes=minutes).clips
    for clip in clips:
        truth = _labels(work / f"truth/{clip.name}.lab")
        moved = [Interval(start_s - clip.start_s, end_s - clip.start_s, label) for start_s, end_s, label in truth]
        inside = kept.without(kept.without(moved, -np.inf, 0), clip.duration_s, np.inf)
        (folder / f"{clip.file}.txt").write_bytes(format_lab(inside))
    row = take(store, Location.parse(folder)).accuracy.iloc[0]
    return sum(clip.duration_s for clip in clips) / 60, f"{row['f1']:.3f} ± {row['f1_se']:.3f}"


def measure(data: Path, work: Path, site: str, rounds: list[float]) -> None:
    unlike_sites.write(data, work, [site], seed=0)
    names, corrected = sorted(path.stem for path in (work / "audio" / site).glob("*.wav")), 0.0
    for number in range(len(rounds) + 1):
        cryproc.run(work / "audio", work / "store", measures=False, config={"training": {"folds": 0}}, workers=0)
        store = cryproc.open_store(work / "store")
        reviewed, held_out = store.select(recording=names[::2]), store.select(recording=names[1::2])
        print(f"{site}: {corrected:.1f} min corrected, F1 {_f1(work, held_out):.3f}", flush=True)
        if number < len(rounds):
            minutes, estimate = _review(work, reviewed, work / f"review-{number}", rounds[number])
            corrected += minutes
            if not number:
                print(f"{site}: the reviewed half had F1 {_f1(work, reviewed):.3f}, estimated as {estimate}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--sites", nargs="+", choices=unlike_sites.SITES, default=_SITES)
    parser.add_argument("--rounds", nargs="+", type=float, default=[2, 2, 4], help="minutes of each review")
    args = parser.parse_args()
    for site in args.sites:
        measure(args.data, args.work / site, site, args.rounds)


if __name__ == "__main__":
    main()
