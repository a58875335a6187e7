import numpy as np
import pytest
from sklearn import metrics

from cryproc.metrics.frames import confusion, figures, pooled, score_rows
from cryproc.timeline import Interval

CLASSES = ("background", "exp_cry", "insp_cry")


def test_only_the_spans_are_counted():
    # truth  ..eeee..ii
    # found  ...eeee...
    # spans  -----  ---
    truth, found = [Interval(2, 6, "exp_cry"), Interval(8, 10, "insp_cry")], [Interval(3, 7, "exp_cry")]
    assert confusion(truth, found, CLASSES, [(0, 5), (7, 10)]).tolist() == [[300, 0, 0], [100, 200, 0], [200, 0, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=500)
    said = np.where(rng.random(500) < 0.7, true, rng.integers(3, size=500))
    counts = metrics.confusion_matrix(true, said)
    assert figures(counts)["accuracy"] == pytest.approx(metrics.accuracy_score(true, said))
    assert figures(counts)["kappa"] == pytest.approx(metrics.cohen_kappa_score(true, said))
    ours = figures(counts, 2)
    theirs = metrics.precision_recall_fscore_support(true == 2, said == 2, average="binary")[:3]
    assert (ours["precision"], ours["recall"], ours["f1"]) == pytest.approx(theirs)
    assert ours["kappa"] == pytest.approx(metrics.cohen_kappa_score(true == 2, said == 2))


def test_undefined_scores_stay_undefined():
    nothing_found, nothing_there = figures(np.array([[5, 0], [3, 0]]), 1), figures(np.array([[5, 0], [0, 0]]), 1)
    assert np.isnan(nothing_found["precision"])
    assert nothing_found["f1"] == 0
    assert np.isnan([nothing_there[name] for name in ("precision", "recall", "f1", "kappa")]).all()


def test_the_standard_error_of_accuracy_is_the_papers_on_equal_recordings():
    right = np.array([90, 80, 70, 95])
    counts = np.array([[[0, 0], [100 - hits, hits]] for hits in right])
    assert pooled(counts, 1)["accuracy_se"] == pytest.approx(np.std(right / 100, ddof=1) / 2)
    assert np.isnan(pooled(counts[:1], 1)["accuracy_se"])


def test_several_classes_get_a_row_for_all():
    assert [row["label"] for row in score_rows(np.ones((2, 3, 3), int), CLASSES)] == ["exp_cry", "insp_cry", "all"]
    assert [row["label"] for row in score_rows(np.ones((2, 2, 2), int), CLASSES[:2])] == ["exp_cry"]
