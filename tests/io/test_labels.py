"""Label files as editors, spreadsheets and people save them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.errors import InputProblems, UsageError
from cryproc.io.labels import FORMATS, NotLabels, check_against_audio, labels_for_task, read_labels, write_labels
from cryproc.io.labels.reading import MOST_BYTES
from cryproc.io.location import Location
from cryproc.settings.labels import LabelSettings
from cryproc.tasks import TASKS
from cryproc.timeline import Interval, Segment

CRIES = [(0.5, 2.25, "cry"), (12.5, 15.9, "cry")]
CLEAN = "0.5\t2.25\tcry\n12.5\t15.9\tcry\n"


@pytest.fixture
def reference(read):
    return lambda text, task, **options: labels_for_task(read(text, **options), TASKS[task], LabelSettings(**options))


@pytest.mark.parametrize("name", ["a.lab", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "12.5 15.9 Infant Cry\n\n  .5   2.25   CRYING.  ",
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        CLEAN.replace(".", ","),
        CLEAN.replace(".", ",").replace("\t", ";") + ";;\n",
        CLEAN.replace("\t", ","),
        '"0.5","2.25","cry"\n"12.5","15.9","cry"\n',
        "Night 3, bed 4\n\nstart\tend\tlabel\n" + CLEAN,
        "Exported 01.02.2024 10:30\n" + CLEAN,
        "# checked\n5e-1\t2.25\tcry\t0.93\n12.5\t15.9\tbaby-cry\t0.5\n",
        "5000000 22500000 cry -1234.5\n125000000 159000000 cry\n",
        "0,5\t2,25\tcry\n\\\t300,0\t2000,0\n12,5\t15,9\tcry\n",
    ],
)
def test_every_way_of_saving_gives_the_same_intervals(read, content, name):
    assert read(content, name).intervals == CRIES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Säugling", "bébé", "ñ", "€", "größer – leise"])  # noqa: RUF001
def test_accented_names(read, encoding, name):
    assert read(f"1\t2\t{name}\n".encode(encoding)).intervals == [(1, 2, name)]


@pytest.mark.parametrize("row", ["1 200,5\t1 300\tcry", "1,200.5\t1300\tcry", "1.200,5;1\u00a0300;cry"])
def test_thousands_separators(read, row):
    assert read(row).intervals == [(1200.5, 1300, "cry")]


def test_whole_seconds_are_not_htk_units(read):
    assert read("50000 57000 cry").intervals == [(50000, 57000, "cry")]


def test_sample_numbers_are_not_htk_units(read):
    assert "are the times in seconds" in check_against_audio(read("48123 240456 cry"), 10)[0]
    assert read("1000000 1500000 s").intervals == [(0.1, 0.15, "s")]


def test_points_are_counted_and_unnamed_regions_kept(read):
    labels = read("4\t7\t\n3\t3\tcry\n\\\t100\t200\n1\t2\tcry\n", "a.txt")
    assert (labels.intervals, labels.lines, labels.points) == ([(1, 2, "cry"), (4, 7, "unnamed")], [4, 1], 1)


@pytest.mark.parametrize(
    ("content", "lines", "cause"),
    [
        ("1 2 cry\n5 4 cry\n\n9 8 cry", [2, 4], "before it starts"),
        ("-3 2 cry", [1], "before the recording"),
        ("1 2 cry\n3 cry\nnan 4 cry", [2, 3], "expected start and end"),
        ("O.5 2.0 cry\n3 4 cry", [1], "expected start and end"),
        ("cry 1 2\n3 4 cry", [1], "expected start and end"),
        ("#DIV/0!\t2\tcry\n3\t4\tcry", [1], "expected start and end"),
        ("1,5 2,5 cry\n1.200 1.300 cry", [2, 2], "ambiguous"),
        ("1 1e999 cry", [1], "no definite"),
        ("1.5 2.5 cry\n1,200 1,300 cry", [2, 2], "ambiguous"),
        ("start duration label\n1 2 cry", [1], "must be start and end"),
        ("start_ms end_ms label\n1 2 cry", [1], "must be start and end"),
        ("no crying heard", [1], "leave the file empty"),
    ],
)
def test_problems_name_the_file_and_every_line(read, tmp_path, content, lines, cause):
    with pytest.raises(InputProblems, match=cause) as raised:
        read(content)
    assert [text.split(": ")[0] for text in raised.value.problems] == [f"{tmp_path}/a.lab, line {n}" for n in lines]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\n",
        "Fed at noon.\nSlept well.",
        "10:15 10:30 feeding",
        "Notes\n1 2 pm fed\nslept\nwoke\ncried",
        "泣いた".encode("shift-jis"),
    ],
)
def test_notes_are_not_labels(read, content):
    with pytest.raises(NotLabels):
        read(content, "a.txt")


@pytest.mark.parametrize("content", [CLEAN.encode("utf-16-le"), bytes(100)])
def test_a_file_of_zero_bytes_or_unmarked_utf_16_is_not_taken_for_empty(read, content):
    with pytest.raises(InputProblems, match="line 1"):
        read(content)


def test_a_typing_error_does_not_turn_labels_into_notes(read):
    with pytest.raises(InputProblems, match="line 3") as raised:
        read(CLEAN + "17..2\t18\tcry", "a.txt")
    assert not isinstance(raised.value, NotLabels)


def test_a_file_past_the_limit_is_refused(read):
    with pytest.raises(InputProblems, match="64 MiB"):
        read(bytes(MOST_BYTES + 1))
    with pytest.raises(InputProblems, match="1,000,000 lines"):
        read("1 2 cry\n" * 1_000_001)


def test_labels_past_the_end_of_the_audio(read):
    labels = read(CLEAN + "20 30 annotated")
    assert check_against_audio(labels, 25) == []
    assert len(check_against_audio(labels, 15.85)) == 1
    assert "a.lab, line 2: the label ends at 15.9 s" in check_against_audio(labels, 15)[0]


def test_a_file_states_its_annotated_spans(read):
    labels = read("0 5 Annotated\n10 20 annotated\n" + CLEAN)
    assert (labels.spans, labels.intervals) == (((0, 5), (10, 20)), CRIES)
    assert read(CLEAN).spans is None


@pytest.mark.parametrize(
    ("text", "cry", "phases"),
    [
        ("", [], []),
        ("0 9 silence", [], []),
        ("0 9 annotated", [], []),
        ("3 3 cry", None, None),
        ("1 2 cry\n2 3 no cry", [(1, 2, "cry")], None),
        (
            "1 2 Expiration\n2.1 2.5 insp\n4 5 EXP-CRY",
            [(1, 2.5, "cry"), (4, 5, "cry")],
            [(1, 2, "exp_cry"), (2.1, 2.5, "insp_cry"), (4, 5, "exp_cry")],
        ),
        ("1 3 cry\n1 2 exp\n5 6 exp", [(1, 3, "cry"), (5, 6, "cry")], [(1, 2, "exp_cry"), (5, 6, "exp_cry")]),
    ],
)
def test_what_a_file_says_about_each_task(reference, text, cry, phases):
    assert (reference(text, "cry"), reference(text, "phases")) == (cry, phases)


def test_prolongations_keep_names_as_typed(reference):
    assert reference("1 2 s\n3 4 S\n5 6 cry\n7 8 sil", "prolongations") == [(1, 2, "s"), (3, 4, "S")]
    assert reference("5 6 cry", "prolongations") is None
    assert reference("", "prolongations") == []


@pytest.mark.parametrize("task", ["cry", "phases"])
def test_unknown_names_are_reported_once_each_with_the_fix(reference, task):
    with pytest.raises(InputProblems) as raised:
        reference("1 2 cry\n3 4 Weinen\n5 6 Weinen\n7 8", task)
    first, second = raised.value.problems
    assert 'line 2: unknown label "Weinen"' in first and 'residual = ["Weinen"]' in first
    assert "line 4: a label has no name" in second


def test_names_are_mapped_ignored_or_kept_as_residual_classes(reference):
    options = {"map": {"weinen": "Cry", "door": "background", "": "cry", "beep": "alarm"}, "residual": ["alarm"]}
    found = reference("1 2 WEINEN\n3 4 Door\n5 6 Alarm\n7 8\n9 10 beep", "cry", **options)
    assert found == [(1, 2, "cry"), (5, 6, "alarm"), (7, 8, "cry"), (9, 10, "alarm")]


def test_an_rttm_of_several_recordings(read):
    text = ";; two nights\n" + "".join(f"SPEAKER {n} 1 {t} 1.5 <NA> <NA> CRY <NA> <NA>\n" for n, t in ["a1", "b2"])
    assert read(text, "b.rttm").intervals == [(2, 3.5, "cry")]
    with pytest.raises(InputProblems, match="but not 'c'"):
        read(text, "c.rttm")
    with pytest.raises(InputProblems, match="line 4"):
        read(text + "SPEAKER a 1 oops", "a.rttm")


NAMES = st.sampled_from(["cry", "exp_cry", "insp_cry", "ʃ", "<b>&", 'say"a"', "=1+1", "!x", "7"])
INTERVALS = st.lists(
    st.builds(
        lambda ms, length, name: Interval(ms / 1000, (ms + length) / 1000, name),
        st.integers(0, 60_000),
        st.integers(1, 9000),
        NAMES,
    ),
    min_size=1,
    max_size=12,
)


@pytest.mark.parametrize("form", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=60)
@given(intervals=INTERVALS)
def test_what_is_written_reads_back(tmp_path_factory, form, intervals):
    path = tmp_path_factory.getbasetemp() / f"trip{FORMATS[form]}"
    path.write_bytes(write_labels(intervals, form, duration_s=70, recording="night 1"))
    assert read_labels(Location.parse(path), LabelSettings()).intervals == sorted(intervals)


@pytest.mark.parametrize("form", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=100)
@given(at=st.floats(0, 1), cut=st.integers(0, 40), junk=st.text('0123456789.,e-"<>\n\t =x\0', max_size=6))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, form, at, cut, junk):
    text = write_labels([Interval(*cry) for cry in CRIES], form, duration_s=20, recording="a").decode()
    path = tmp_path_factory.getbasetemp() / f"damaged{FORMATS[form]}"
    path.write_text(text[: int(at * len(text))] + junk + text[int(at * len(text)) + cut :], encoding="utf-8")
    try:
        intervals = read_labels(Location.parse(path), LabelSettings()).intervals
    except InputProblems as error:
        assert all(problem.startswith(str(path)) for problem in error.problems)
    else:
        assert all(0 <= start_s < end_s < float("inf") for start_s, end_s, _ in intervals)


@pytest.mark.parametrize("form", ["lab", "textgrid", "eaf", "rttm"])
def test_nothing_found_reads_back_as_nothing(read, form):
    content = write_labels([], form, duration_s=5, recording="a")
    assert labels_for_task(read(content, f"a{FORMATS[form]}"), TASKS["cry"], LabelSettings()) == []


def test_segments_are_written_like_intervals():
    assert (
        write_labels([Segment(1, 2.00004, "cry", 0.9)], "lab", duration_s=3, recording="a") == b"1.0000\t2.0000\tcry\n"
    )
    with pytest.raises(UsageError, match="textgrid"):
        write_labels([], "docx", duration_s=3, recording="a")


@pytest.mark.parametrize("form", FORMATS)
def test_labels_on_s3(s3, form):
    location = Location.parse(s3) / f"a{FORMATS[form]}"
    location.fs.pipe_file(location.path, write_labels(map(Interval._make, CRIES), form, duration_s=20, recording="a"))
    assert read_labels(location, LabelSettings()).intervals == CRIES
