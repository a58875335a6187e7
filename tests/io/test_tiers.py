"""TextGrid and ELAN files."""

import pytest
from pympi.Elan import Eaf, to_string

from cryproc.errors import InputProblems
from cryproc.io.labels import read_labels, write_labels
from cryproc.io.location import Location
from cryproc.settings.labels import LabelSettings
from cryproc.timeline import Interval
from tests.support.data import DATA, needs_data


def textgrid(*tiers, long=True):
    """Each tier is a name and its rows: (start, end, text), or (time, text) for points."""
    fields = [("xmin", 0), ("xmax", 9), (None, "tiers? <exists>" if long else "<exists>"), ("size", len(tiers))]
    fields += [(None, "item []:")] * long
    for number, (name, rows) in enumerate(tiers, 1):
        kind, part, keys = ("IntervalTier", "intervals", ("xmin", "xmax", "text"))
        if rows and len(rows[0]) == 2:
            kind, part, keys = ("TextTier", "points", ("number", "mark"))
        fields += [(None, f"item [{number}]:")] * long
        fields += [
            ("class", f'"{kind}"'),
            ("name", f'"{name}"'),
            ("xmin", 0),
            ("xmax", 9),
            (f"{part}: size", len(rows)),
        ]
        for index, row in enumerate(rows, 1):
            fields += [(None, f"{part} [{index}]:")] * long + list(zip(keys, (*row[:-1], f'"{row[-1]}"'), strict=True))
    body = "\n".join(f"{key} = {value} " if key and long else str(value) for key, value in fields)
    return f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{body}'


BABY = ("baby", [("-0", "5e-05", ""), ("5e-05", 2, "Cry"), (2, 9, " ")])
NURSE = ("nurse", [(0, 9, 'she said ""item [2]""\nxmin = 3')])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("long", [True, False])
def test_the_tier_with_cries_is_found_in_either_form(read, long, encoding):
    text = textgrid(NURSE, ("clicks", [(1, "x")]), ("empty", []), BABY, long=long)
    labels = read(text.replace("\n", "\r\n").encode(encoding), "a.TextGrid")
    assert labels.intervals == [(5e-05, 2, "cry")]
    assert text.split("\n")[labels.lines[0] + 1].strip().endswith('"Cry"')


def test_tiers_of_cries_and_of_phases_are_both_read(read):
    labels = read(textgrid(BABY, ("phase", [(1, 2, "exp")]), NURSE), "a.TextGrid")
    assert labels.intervals == [(5e-05, 2, "cry"), (1, 2, "exp_cry")]


@pytest.mark.parametrize("other", ["cry", "Weinen"])
def test_an_ambiguous_tier_is_asked_for_by_name(read, other):
    text = textgrid(("first", [(1, 2, other)]), ("second", [(3, 4, other)]))
    with pytest.raises(InputProblems, match=r"'first', 'second'.*tiers ="):
        read(text, "a.TextGrid")
    assert [interval[:2] for interval in read(text, "a.TextGrid", tiers="Second").intervals] == [(3, 4)]
    with pytest.raises(InputProblems, match="none of the tiers"):
        read(text, "a.TextGrid", tiers=["third"])


def test_points_alone_are_counted(read):
    labels = read(textgrid(("onsets", [(1, "cry"), (2, "cry")])), "a.TextGrid")
    assert (labels.intervals, labels.points) == ([], 2)


@pytest.mark.parametrize("long", [True, False])
def test_a_textgrid_cut_at_any_line_is_refused(read, long):
    lines = textgrid(BABY, ("phase", [(1, 2, "exp")]), long=long).split("\n")
    for count in range(len(lines)):
        with pytest.raises(InputProblems, match=r"a\.TextGrid, line"):
            read("\n".join(lines[:count]), "a.TextGrid")


def test_a_negative_time_keeps_its_sign(read):
    with pytest.raises(InputProblems, match="starts at -1 s"):
        read(textgrid(("baby", [(-1, 2, "cry")])), "a.TextGrid")


def test_praat_opens_a_written_textgrid(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    intervals = [Interval(1, 3, "cry"), Interval(1, 2, "ʃ"), Interval(2.5, 4, "cry")]
    (tmp_path / "a.TextGrid").write_bytes(write_labels(intervals, "textgrid", duration_s=5, recording="a"))
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    assert [parselmouth.praat.call(grid, "Get label of interval", tier, 2) for tier in (1, 2, 3)] == ["ʃ", "cry", "cry"]


@pytest.fixture
def elan():
    eaf = Eaf()
    eaf.add_linguistic_type("kind", "Symbolic_Association", timealignable=False)
    eaf.add_tier("CHI")
    eaf.add_tier("vcm@CHI", "kind", parent="CHI")
    eaf.add_annotation("CHI", 1000, 2500, "0.")
    eaf.add_ref_annotation("vcm@CHI", "CHI", 1500, "Y")
    return eaf


def test_a_dependent_tier_takes_the_times_of_its_parent(read, elan):
    labels = read(to_string(elan), "a.eaf", map={"Y": "cry"})
    assert labels.intervals == [(1, 2.5, "cry")]
    assert "REF_ANNOTATION" in to_string(elan).split("\n")[labels.lines[0] - 1]


def test_an_empty_annotation_is_named_after_its_tier(read, elan):
    elan.add_tier("Crying")
    elan.add_annotation("Crying", 3000, 4000, "")
    assert read(to_string(elan).encode("utf-16"), "a.eaf").intervals == [(3, 4, "cry")]


def test_the_offset_of_synchronised_media_is_applied(read, elan):
    elan.add_linked_file("file:///camera.mp4", mimetype="video/mp4", time_origin=9000)
    elan.add_linked_file("file:///a.wav", time_origin=500)
    assert read(to_string(elan).replace("file:///a", "file:///night/a"), "a.eaf", tiers="CHI").intervals == [
        (1.5, 3, "0.")
    ]


def test_an_unaligned_or_cut_elan_file_is_refused(read, elan):
    with pytest.raises(InputProblems, match="no definite start"):
        read(to_string(elan).replace('TIME_VALUE="2500"', ""), "a.eaf", tiers="CHI")
    with pytest.raises(InputProblems, match="not a complete ELAN file"):
        read(to_string(elan)[:900], "a.eaf")


@needs_data
@pytest.mark.parametrize(
    ("name", "tier", "count"),
    [
        ("audacity/87506_labels.txt", (), 6),
        ("audacity/audacity_labels_de.txt", (), 2),
        ("audacity/audacity_labels_empty_value.txt", (), 3),
        ("audacity/audacity_labels_en.txt", (), 2),
        ("audacity/spinetail.txt", (), 18),
        ("rttm/example.rttm", (), 5),
        ("eaf/example.eaf", "CHI", None),
        ("eaf/example.eaf", "mwu@CHI", None),
        ("textgrid/bobby_phones_elan.TextGrid", (), 13),
        ("textgrid/bobby_words_with_newlines_longfile.TextGrid", "phrase", 1),
        ("textgrid/mary_with_negative_zero.TextGrid", "word", 4),
        *[(f"textgrid/the_north_wind_and_the_sun{end}.TextGrid", (), 15) for end in (".utf8", ".short.utf16")],
    ],
)
def test_files_of_real_editors(name, tier, count):
    path = DATA / "formats" / name
    labels = read_labels(Location.parse(path), LabelSettings(tiers=tier), recording="namibie_aiku_20160714_1")
    assert len(labels.intervals) == (count or len(Eaf(path).get_annotation_data_for_tier(tier)))
