from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.jobs.train import Reference
from cryproc.pipeline.sampling import folds, labelled_sample, unlabelled_sample
from cryproc.pipeline.stages import MOST_STAGES, by_site
from cryproc.store.layout import Name
from cryproc.timeline import Interval

NIGHT = Name("ward", "night")
FEATURES = {NIGHT: {"hop_s": 0.0125, "frames": 80 * 36000}}


def minutes(stretches):
    return sum(stretch.stop - stretch.start for stretch in stretches) / 80 / 60


@settings(derandomize=True)
@given(st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=30), st.integers(2, 6))
def test_folds_cover_everything_and_never_share_an_infant(infants, count):
    references = [Reference(Name("s", str(n)), infant, [Interval(0, n, "cry")], []) for n, infant in enumerate(infants)]
    parts = folds(references, count)
    assert sorted(reference for part in parts for reference in part) == sorted(references)
    assert sum(len({reference.infant for reference in part}) for part in parts) == len(set(infants))
    assert len([part for part in parts if part]) == min(count, len(set(infants)))


def test_a_bounded_sample_of_a_quiet_night_keeps_its_few_cries():
    labels = [Interval(start_s, start_s + 5, "cry") for start_s in (1000, 20000, 30010)]
    sample = labelled_sample([Reference(NIGHT, "a", labels, [(0, 36000)])], FEATURES, minutes=10, seed=0)
    assert minutes(sample) == 10
    assert [label for stretch in sample for label in stretch.labels] == labels


def test_an_unlabelled_sample_is_bounded_seeded_and_spread_out():
    sample = unlabelled_sample(FEATURES, minutes=30, seed=0)
    assert minutes(sample) == 30
    assert sample == unlabelled_sample(FEATURES, minutes=30, seed=0) != unlabelled_sample(FEATURES, minutes=30, seed=1)
    assert sample[-1].start - sample[0].start > 80 * 30000
    assert minutes(unlabelled_sample(FEATURES, minutes=9999, seed=0)) == 600


def test_many_sites_make_a_bounded_number_of_stages():
    seen = []
    stages = by_site("features", range(1000), str, seen.extend)
    for stage in stages:
        stage.run()
    assert len(stages) == MOST_STAGES
    assert sorted(seen) == list(range(1000))
