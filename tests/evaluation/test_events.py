import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from cryproc.metrics.events import event_figures, events, match, pair
from cryproc.timeline import Interval

WHOLE = [(0, math.inf)]


def cries(*times):
    return [Interval(start_s, end_s, "cry") for start_s, end_s in times]


def overlap(one, other):
    shared = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    return max(shared, 0) / (max(one.end_s, other.end_s) - min(one.start_s, other.start_s))


timelines = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 6)), max_size=10).map(
    lambda marks: events(cries(*((start, start + length) for start, length in marks)), "cry")
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(timelines, timelines, st.sampled_from([0, 0.1, 0.25, 0.5, 1]))
def test_pairs_are_those_of_the_hungarian_method(truth, found, least):
    overlaps = np.array([[overlap(a, b) for b in found] for a in truth]).reshape(len(truth), len(found))
    gains = np.where((overlaps > 0) & (overlaps >= least), 100 + overlaps, 0)
    pairs = pair(truth, found, least_overlap=least)
    assert len({i for i, _ in pairs}) == len({j for _, j in pairs}) == len(pairs)
    assert all(gains[at] for at in pairs)
    assert sum(gains[at] for at in pairs) == pytest.approx(gains[linear_sum_assignment(gains, maximize=True)].sum())


def test_a_cry_found_in_pieces_is_matched_once():
    # truth  |--------|     |--|
    # found  |-----| |-|          |--|
    matches = match(cries((1, 4), (6, 7)), cries((1.1, 3), (3.2, 4), (8, 9)), "cry", WHOLE, least_overlap=0)
    row = event_figures(matches)
    assert matches[:3] == (2, 3, 1)
    assert (row["event_precision"], row["event_recall"], row["event_f1"]) == (1 / 3, 0.5, 0.4)
    assert (row["onset_bias_s"], row["offset_bias_s"], row["offset_mean_s"]) == (0.1, -1, 1)


def test_overlapping_labels_are_one_event_and_touching_ones_two():
    assert events(cries((0, 2), (1, 3), (3, 4)), "cry") == cries((0, 3), (3, 4))


def test_only_the_spans_count_and_their_edges_are_not_boundaries():
    matches = match(cries((0, 6), (20, 21)), cries((4, 6.5), (30, 31)), "cry", [(5, 10)])
    assert matches == (1, 1, 1, [], [0.5])


def test_nothing_found_has_no_precision():
    row = event_figures(match(cries((1, 2)), [], "cry", WHOLE))
    assert (row["event_recall"], row["event_f1"]) == (0, 0)
    assert np.isnan([row["event_precision"], row["onset_mean_s"]]).all()


def test_a_chain_of_many_overlaps_is_matched_whole():
    truth = cries(*itertools.pairwise(range(30_001)))
    found = [Interval(start_s + 0.5, end_s + 0.5, label) for start_s, end_s, label in truth]
    assert match(truth, found, "cry", WHOLE, least_overlap=0).matched == 30_000
