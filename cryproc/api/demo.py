"""A small synthetic cohort with known truth, to try cryproc on."""

import csv
from pathlib import Path

import numpy as np

from cryproc.errors import UsageError
from cryproc.io.audio import write_wav
from cryproc.io.config import Address
from cryproc.io.labels.lab import format_lab
from cryproc.io.location import Location
from cryproc.synth.cry import Infant
from cryproc.synth.scene import scene

_SITES: dict[str, dict[str, float]] = {
    "nursery": {"snr_db": 22, "speech_per_minute": 4, "alarms_per_minute": 0.5, "reverb_s": 0.2},
    "intensive-care": {"snr_db": 10, "speech_per_minute": 2, "alarms_per_minute": 5, "reverb_s": 0.5},
    "home": {"snr_db": 16, "speech_per_minute": 3, "alarms_per_minute": 1, "reverb_s": 0.3},
}
_LABELLED_SITE = "nursery"
_INFANTS, _DAYS, _DURATION_S, _RATE_HZ = 3, 2, 25, 16000
_NOTICE = "Every sound here is synthetic, made by cryproc's source-filter synthesiser. `truth` has the true labels.\n"


def make_demo_cohort(out: Address) -> Path:
    """Write three sites of three infants in the folder `out`, and return the manifest. Only the nursery has labels."""
    folder = Path(out).expanduser()
    if Location.parse(out).is_s3 or folder.is_file():
        raise UsageError("the demo needs a local folder; choose another --out")
    notice, manifest = folder / "SYNTHETIC.txt", folder / "cohort.csv"
    if not notice.exists() and any((folder / name).exists() for name in ("audio", "truth", "store", manifest.name)):
        raise UsageError(f"{folder} holds files that the demo would overwrite; choose another --out")
    _write(notice, _NOTICE.encode())
    rng, rows = np.random.default_rng(0), []
    for site, room in _SITES.items():
        for number in range(1, _INFANTS + 1):
            infant, voice = f"{site}-{number}", Infant.draw(rng)
            for day in range(1, _DAYS + 1):
                share = rng.uniform(0.2, 0.6)
                made = scene(rng, duration_s=_DURATION_S, rate_hz=_RATE_HZ, cry_share=share, infant=voice, **room)
                stem, labels = f"{site}/infant{number}-day{day}", format_lab(sorted(made.intervals))
                _write(folder / f"audio/{stem}.wav", write_wav(made.samples, _RATE_HZ))
                _write(folder / f"truth/{stem}.lab", labels)
                if site == _LABELLED_SITE:
                    _write(folder / f"audio/{stem}.lab", labels)
                rows.append((f"audio/{stem}.wav", site, infant, f"2026-03-{day:02d} {rng.integers(24):02d}:15:00", day))
    with manifest.open("w", newline="") as stream:
        csv.writer(stream).writerows([("path", "site", "infant", "start_time", "age_days"), *rows])
    return manifest


def _write(path: Path, data: bytes) -> None:
    """Leave a file alone that is already right, so that a second demo shows a run with nothing new."""
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
