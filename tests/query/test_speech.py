"""The default method's guard against adult speech in exported clips, on mixtures of real cries and real speech."""

import numpy as np
import pandas as pd

import cryproc
from cryproc.io.audio import open_audio, write_wav
from cryproc.io.location import Location
from cryproc.query.clips import export_clips
from tests.support.data import DATA, needs_data

RATE_HZ, CRIES = 16000, 40
SPEECH_DB = {"none": -np.inf, "0": 0, "-10": -10, "-20": -20}


def sounds(listing, rng, kind=None):
    rows = pd.read_csv(DATA / listing).query("split == 'dev'" + (f" and kind == '{kind}'" if kind else ""))
    for path in rng.choice(rows["path"], CRIES, replace=len(rows) < CRIES):
        with open_audio(Location.parse(DATA / path)) as audio:
            samples = np.concatenate(list(audio.blocks(RATE_HZ)))
        yield 0.05 * samples / samples.std()


@needs_data
def test_clips_with_speech_are_left_out_by_default(tmp_path):
    rng = np.random.default_rng(0)
    cries = np.concatenate(list(sounds("cries.csv", rng)))
    speech = np.resize(np.concatenate(list(sounds("sounds.csv", rng, "speech"))), len(cries))
    (tmp_path / "audio").mkdir()
    for name, level_db in SPEECH_DB.items():
        (tmp_path / f"audio/{name}.wav").write_bytes(write_wav(cries + 10 ** (level_db / 20) * speech, RATE_HZ))
    cryproc.run(tmp_path / "audio", tmp_path / "store", adapt=False, measures=False, workers=0)
    store, shares = cryproc.open_store(tmp_path / "store"), {}
    for name in SPEECH_DB:
        clips = export_clips(store.select(recording=name), Location.parse(tmp_path / name))
        shares[name] = clips.written / sum(clips)
        print(f"speech at {name} dB: {clips}")
    assert shares["none"] > 0.3
    assert shares["0"] < 0.05
    index = pd.read_csv(tmp_path / "none/clips/index.csv")
    assert index["prominent"].all()
    assert len(index) == len(list((tmp_path / "none").rglob("*.wav")))
