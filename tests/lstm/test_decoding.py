import numpy as np

from cryproc.models.lstm import decoding
from cryproc.settings.lstm import LstmSettings

HOP_S = 0.025
EVERY_CRY = LstmSettings(least_bout_s=0)
LEVELS = {".": 0.0, "-": 0.3, "+": 0.65, "#": 0.99}


def scores(**drawn):
    length = len(next(iter(drawn.values())))
    tracks = dict.fromkeys(("overlap", "exp_cry"), "." * length) | drawn
    return {name: np.array([LEVELS[mark] for mark in line], np.float32) for name, line in tracks.items()}


def cries(*arguments):
    return decoding.cries(*arguments)[0]


def spans(segments):
    return [(round(one.start_s / HOP_S), round(one.end_s / HOP_S), one.label) for one in segments]


def test_brief_pauses_are_bridged_and_brief_cries_dropped():
    found = cries(scores(cry="########.########....#....####"), HOP_S, EVERY_CRY)
    assert spans(found) == [(0, 17, "cry"), (26, 30, "cry")]


def test_a_lower_threshold_finds_more():
    drawn = scores(cry="------############------")
    assert spans(cries(drawn, HOP_S, EVERY_CRY)) == [(6, 18, "cry")]
    assert spans(cries(drawn, HOP_S, LstmSettings(threshold=0.1, least_bout_s=0))) == [(0, 24, "cry")]


def test_a_prominent_cry_is_sure_and_not_overlapped():
    drawn = scores(
        cry="########....########....++++++++",
        overlap="............########............",
    )
    assert [one.prominent for one in cries(drawn, HOP_S, EVERY_CRY)] == [True, False, False]


def test_the_likelier_phase_wins_a_frame():
    drawn = scores(
        exp_cry="############--......",
        insp_cry="............++++....",
    )
    assert spans(decoding.phases(drawn, HOP_S, EVERY_CRY)) == [(0, 12, "exp_cry"), (12, 16, "insp_cry")]


def test_expirations_lie_inside_cries():
    drawn = scores(
        cry="..################......",
        exp_cry="########....######..####",
    )
    assert spans(decoding.cries(drawn, HOP_S, EVERY_CRY)[1]) == [(2, 8, "exp_cry"), (12, 18, "exp_cry")]


def test_a_faint_call_counts_only_near_other_crying():
    drawn = scores(cry="############....++++" + "." * 200 + "++++")
    assert spans(cries(drawn, HOP_S, EVERY_CRY)) == [(0, 12, "cry"), (16, 20, "cry")]


def test_a_brief_call_counts_only_as_part_of_a_bout():
    call = "#" * 20
    drawn = scores(cry=call + "." * 100 + call + "." * 300 + call)
    assert spans(cries(drawn, HOP_S, LstmSettings())) == [(0, 20, "cry"), (120, 140, "cry")]
    assert len(cries(drawn, HOP_S, EVERY_CRY)) == 3
    assert spans(cries(scores(cry=call), HOP_S, LstmSettings())) == [(0, 20, "cry")]
