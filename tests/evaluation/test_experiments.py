import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cryproc.errors import UsageError
from cryproc.experiments import selection
from cryproc.experiments.run import experiment
from cryproc.io.audio import write_wav
from cryproc.io.cohort import Recording
from cryproc.io.labels.lab import format_lab
from cryproc.io.location import Location
from cryproc.jobs.experiment import Fold
from cryproc.jobs.train import Reference
from cryproc.pipeline.removal import remove
from cryproc.settings import Settings
from cryproc.store.layout import Name
from cryproc.timeline import Interval
from tests.pipeline.conftest import computed, run
from tests.support.cohorts import QUICK, contents, upload, write_cohort, write_recording

CONFIG = {"hmm": QUICK["hmm"] | {"discriminative": False, "iterations": 2}, "training": QUICK["training"]}
GRIDS = {"hmm.states": [1, 2], "hmm.gaussians": [2], "hmm.features": [["f0"], ["mfcc", "f0"]]}
HMM = ["topology", "features", "cross-site"]


def conduct(input, out, **options):
    return experiment(input, out, **{"only": ["topology"], "grids": GRIDS, "config": CONFIG, "workers": 0} | options)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("labelled") / "in", labelled=("north", "south"), recordings=2)


@pytest.fixture(scope="module")
def done(cohort):
    return conduct(cohort, cohort.parent / "store", only=HMM), cohort.parent / "store"


def test_tables_and_plots_are_written(done):
    result, store = done
    for name in HMM:
        table = pd.read_csv(store / f"experiments/cry/{name}.csv")
        assert table["f1"].to_numpy() == pytest.approx(result.outcomes[name].table["f1"].to_numpy())
        assert table["f1"].max() > 0.7
        assert np.asarray(Image.open(store / f"experiments/cry/{name}.png")).std() > 0
    topology, features = (result.outcomes[name].table for name in HMM[:2])
    assert topology[["states", "current", "scored_s"]].to_numpy().tolist() == [[1, False, 48], [2, True, 48]]
    assert features["f1"][0] < features["f1"][1], "pitch alone is worse than pitch and spectrum"
    assert features["f1"][2] == topology["f1"].max(), "features are compared under the best topology"


def test_the_cross_site_table_has_every_condition(done):
    table = done[0].outcomes["cross-site"].table.set_index(["site", "condition"])
    for site in ("north", "south"):
        rows = table.loc[site]
        assert list(rows.index) == ["raw", "standardised", "normalised", "self-trained", "trained in place"]
        assert set(rows["scored_s"]) == {24}
        raw, *_, adapted, in_place = rows["accuracy"]
        expected = (adapted - raw) / (in_place - raw) if in_place > raw else np.nan
        assert rows["recovered"]["self-trained"] == pytest.approx(expected, nan_ok=True)
        assert rows["note"]["self-trained"].startswith(("Kept", "Refused"))


def test_a_run_takes_the_best_settings_and_the_features(done, cohort, tmp_path):
    result, store = done
    best = store / "experiments/cry/best.toml"
    written = tomllib.loads(best.read_text())["hmm"]
    table = result.outcomes["topology"].table
    assert written["states"] == table["states"][table["f1"].idxmax()]
    assert written["discriminative"] is False, "the user's own settings are kept"
    summary = run(cohort, shutil.copytree(store, tmp_path / "store"), config=best, measures=False)
    assert summary.exit_status == 0
    assert "features" not in computed(summary)


def test_a_repeat_runs_only_what_is_new(done, cohort, tmp_path):
    store = shutil.copytree(done[1], tmp_path / "store")
    assert not conduct(cohort, store, only=HMM).computed
    assert contents(store, without=["experiments/.cache"]) == contents(done[1], without=["experiments/.cache"])
    assert sum(conduct(cohort, store, grids=GRIDS | {"hmm.states": [1, 2, 3]}).computed.values()) == 2

    relabelled = shutil.copytree(cohort, tmp_path / "in")
    (relabelled / "north/r0.lab").write_text("")
    assert sum(conduct(relabelled, store).computed.values()) == 4


@pytest.mark.parametrize(("mfccs", "home"), [({}, ""), ({"mfccs": 8}, "experiments/.cache/features-*/")])
def test_a_missing_chunk_of_features_is_recomputed(study, mfccs, home):
    cohort, store = study
    config = CONFIG | {"features": mfccs}
    expected = conduct(cohort, store, config=config).outcomes["topology"].table
    shutil.rmtree(store / "experiments/.cache/trials")
    next(store.glob(f"{home}features/cry/north/*.zarr/mfcc/0.0")).unlink()
    again = conduct(cohort, store, config=config)
    assert again.computed["features"] == 1
    assert again.outcomes["topology"].table.equals(expected)


def test_no_model_is_scored_on_an_infant_that_it_heard(tmp_path, monkeypatch):
    infants = {"north/a": "1", "north/b": "1", "north/c": "2", "south/a": "1", "south/b": "3", "south/c": "4"}
    for seed, name in enumerate(infants):
        write_recording(tmp_path / f"{name}.wav", seed, labelled=True)
    rows = [f"{name}.wav,{name[:5]},baby {infant}" for name, infant in infants.items()]
    (tmp_path / "cohort.csv").write_text("\n".join(["path,site,infant", *rows]))
    splits, counts = [], Fold.counts

    def watched(job, model):
        splits.append([{infants[str(one.name)] for one in side} for side in (job.fit.stretches, job.references)])
        return counts(job, model)

    monkeypatch.setattr(Fold, "counts", watched)
    result = conduct(tmp_path / "cohort.csv", tmp_path / "store", only=["topology", "cross-site"])
    assert len(splits) >= 14
    assert all(trained and scored and trained.isdisjoint(scored) for trained, scored in splits)
    assert "share an infant" in repr(result)


def test_a_store_is_left_as_it_was(study):
    cohort, store = study
    before, ledger = contents(store), contents(store / "ledger")
    assert "features" not in conduct(cohort, store).computed
    write_recording(cohort / "north/r0.wav", 50, labelled=True)
    assert conduct(cohort, store).computed["features"] == 1
    assert conduct(cohort, store, config=CONFIG | {"features": {"mfccs": 8}}).computed["features"] == 3
    assert contents(store, without=["experiments"]) == before
    assert contents(store / "ledger") == ledger


def test_nothing_of_a_removed_recording_is_left(tmp_path):
    cohort, store = write_cohort(tmp_path / "in", sites=("north",)), tmp_path / "store"
    write_recording(cohort / "north/withdrawn.wav", 9, labelled=True)
    conduct(cohort, store)
    conduct(cohort, store, config=CONFIG | {"features": {"mfccs": 8}})
    assert any(b"withdrawn" in data for data in contents(store / "experiments").values())
    remove(str(store), recordings=["north/withdrawn"], infants=(), site=None, settings=Settings())
    left = contents(store / "experiments")
    assert sorted(left) == ["cry/best.toml", "cry/topology.csv", "cry/topology.png"]
    assert not any(b"withdrawn" in data for data in left.values())
    assert "in 3 recordings" in conduct(cohort, store).cohort


def test_workers_and_s3_give_the_same_table(done, cohort, s3):
    conduct(upload(cohort, f"{s3}/in"), f"{s3}/store", workers=1)
    table = "experiments/cry/topology.csv"
    assert Location.parse(f"{s3}/store/{table}").read() == (done[1] / table).read_bytes()


def test_coro_is_searched_and_scored_against_noise(tmp_path):
    for seed, snr_db in enumerate((5, 5, 30, 30)):
        quiet = {"speech_per_minute": 0, "alarms_per_minute": 0, "reverb_s": 0.05}
        write_recording(tmp_path / f"in/{snr_db} dB/r{seed}.wav", seed, labelled=True, snr_db=snr_db, **quiet)
    config = CONFIG | {"coro": {"min_updates": 10, "hmm_iterations": 2, "hmm_states": 2}}
    grids = {"coro.hmm_states": [1], "coro.energy_window_s": [0.2]}
    result = conduct(tmp_path / "in", tmp_path / "store", only=["coro", "snr"], grids=grids, config=config)
    table = result.outcomes["coro"].table
    assert list(table["setting"]) == ["hmm_states"] * 2 + ["energy_window_s"] * 2
    assert table["held_out_likelihood"][:2].nunique() == 2
    assert table["f1"][2] != table["f1"][3]
    assert set(result.best) == set(grids)
    noise = result.outcomes["snr"].table.set_index("group")
    assert noise["snr_db"]["30 dB"] > noise["snr_db"]["5 dB"] + 10
    assert noise.loc[noise["level"] == "band", "recordings"].sum() == 4


def test_the_codebook_table_counts_hits(tmp_path):
    time_s = np.arange(4 * 22050) / 22050
    for seed in range(4):
        rng, start_s = np.random.default_rng(seed), 0.5 + 0.5 * seed
        samples = 0.1 * np.sin(2 * np.pi * (200 * time_s + 5 * np.sin(20 * time_s))) + rng.normal(0, 1e-3, len(time_s))
        hiss = (time_s >= start_s) & (time_s < start_s + 1)
        samples[hiss] = np.diff(rng.normal(0, 0.05, hiss.sum() + 1))
        (tmp_path / f"u{seed}.wav").write_bytes(write_wav(samples.astype(np.float32), 22050))
        (tmp_path / f"u{seed}.lab").write_bytes(format_lab([Interval(start_s, start_s + 1, "s")]))
    grids = {"prolongations.codebook_size": [8, 16], "prolongations.states": [2]}
    config = CONFIG | {"prolongations": {"codebook_size": 8, "states": 2, "iterations": 2}}
    result = conduct(tmp_path, tmp_path / "store", task="prolongations", only=(), grids=grids, config=config)
    table = result.outcomes["codebook"].table
    assert table[["codebook_size", "prolongations", "recognition"]].to_numpy().tolist() == [[8, 4, 1], [16, 4, 1]]
    assert table["chance"].between(0.25, 0.3).all()


def test_the_command_reports_unreadable_recordings(cli, tmp_path):
    broken = write_cohort(tmp_path / "in", sites=("north",), recordings=4) / "north"
    (broken / "bad.wav").write_bytes(b"")
    (broken / "bad.lab").write_text("")
    (tmp_path / "quick.toml").write_text("[hmm]\nstates = 1\ngaussians = 1\ndiscriminative = false\n")
    options = "--out", tmp_path / "store", "--task", "phases", "--workers", 0, "--config", tmp_path / "quick.toml"
    grids = "--grid", "hmm.states=1", "--grid", "hmm.gaussians=2", "--grid", 'hmm.features=["mfcc"]'
    status, said = cli("experiment", broken.parent, *options, *grids)
    assert status == 3, said
    assert all(
        words in said for words in ("north/bad: the file is empty", "f1_of_insp_cry", "needs labels at two sites")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "codebook"], "has no experiment 'codebook'"),
        (["--task", "snoring"], "unknown task"),
        (["--grid", "hmm.states=0"], "hmm.states"),
        (["--grid", "hmm.states"], "needs 1 to 50 values"),
        (["--grid", "hmm.states=one"], "cannot read --grid"),
        (["--grid", "states=1"], "no experiment varies 'states'"),
        (["--grid", "coro.hidden=1"], "unknown setting coro.hidden"),
        (["--minutes", "0"], "--minutes"),
    ],
)
def test_bad_arguments_touch_nothing(cohort, cli, tmp_path, arguments, cause):
    status, said = cli("experiment", cohort, "--out", tmp_path / "store", *arguments)
    assert (status, cause in said, (tmp_path / "store").exists()) == (2, True, False)


def test_one_infant_is_too_few(tmp_path):
    write_recording(tmp_path / "in/a.wav", 0, labelled=True)
    with pytest.raises(UsageError, match="two infants"):
        conduct(tmp_path / "in", tmp_path / "store")


def test_a_large_cohort_is_sampled_across_sites_and_infants():
    recordings = {
        Name(site, str(n)): Recording(site, str(n), Location("/a.wav"), 1000, "", infant=str(min(n, 300)))
        for site, count in (("big", 5000), ("small", 3))
        for n in range(count)
    }
    chosen = selection.choose_recordings(recordings, seed=0)
    assert len(chosen) == selection.MOST_RECORDINGS / 2 + 3
    assert len({recording.infant for recording in chosen.values()}) == 301

    length_s = {"big": 3600, "small": 60}
    references = [Reference(name, "", [Interval(0, 30, "cry")], [(0, length_s[name.site])]) for name in chosen]
    features = {name: {"hop_s": 0.01, "frames": 100 * length_s[name.site]} for name in chosen}
    sample = selection.choose_spans(references, features, minutes=30, seed=0)
    assert selection.annotated_s(sample) == pytest.approx(1800, abs=60)
    assert sum(reference.name.site == "small" for reference in sample) == 3
    assert sum(bool(r.labels) for r in sample if r.name.site == "big") < 5, "the draw does not favour cries"
