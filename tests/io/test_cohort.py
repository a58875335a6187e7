"""Finding the recordings of a folder or a manifest, on a disk and on S3."""

import csv
import io
import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cryproc.errors import InputProblems, UsageError
from cryproc.io.cohort import discover
from cryproc.io.location import Location
from cryproc.settings import Settings


def put(root, *names, content=b"x"):
    for name in names:
        if not root.is_s3:
            root.fs.makedirs((root / name).parent.path, exist_ok=True)
        root.fs.pipe_file((root / name).path, content)


def find(location, skip=None):
    return discover(location, settings=Settings(), skip=skip)


def summary(cohort):
    return {(r.site, r.name): [source.location.name for source in r.labels] for r in cohort.recordings}


@pytest.fixture
def disk(tmp_path):
    return Location.parse(tmp_path / "study")


@pytest.fixture(params=["disk", "s3"])
def root(request):
    return (
        request.getfixturevalue("disk")
        if request.param == "disk"
        else Location.parse(request.getfixturevalue("s3")) / "study"
    )


@pytest.fixture
def manifest(disk):
    put(disk, "north/a.wav", "north/b.wav")

    def manifest(content):
        put(disk, "list.csv", content=content.encode() if isinstance(content, str) else content)
        return find(disk / "list.csv")

    return manifest


def test_awkward_names_are_found_and_kept_apart(root):
    put(root, "loose.flac", "north/A.WAV", "north/a.LAB", "north/baby 1 (ä) [2].v2.wav", "north/baby 1 (ä) [2].v2.txt")
    put(root, "north/day 1/a.wav", "south/a.wav", "south/a.mp3", "south/a.mp3.lab", "south/a.TextGrid")
    put(root, "north/._a.wav", ".trash/b.wav", "__MACOSX/north/a.wav", "north/notes.txt", "north/gone.lab")
    cohort = find(root)
    assert list(summary(cohort).items()) == [
        (("north", "A"), ["a.LAB"]),
        (("north", "baby 1 (ä) [2].v2"), ["baby 1 (ä) [2].v2.txt"]),
        (("north", "day 1/a"), []),
        (("south", "a.mp3"), ["a.TextGrid", "a.mp3.lab"]),
        (("south", "a.wav"), ["a.TextGrid"]),
        (("study", "loose"), []),
    ]
    assert "north/gone.lab" in cohort.notes[0] and "north/notes.txt" in cohort.notes[1]


def test_names_that_differ_in_case_alone_do_not_collide(root):
    put(root, "s/a.wav", "s/A.wav", "s/a.lab", "s/a.wav.mp3")
    found = summary(find(root))
    assert len({name.casefold() for _, name in found}) == 3
    assert found["s", "A.wav"] == []


def test_stores_inside_the_input_are_left_out(root):
    put(root, "s/a.wav", "old/cryproc.json", "old/review/clip.wav", "older/b.wav", "new/clip.wav")
    assert list(summary(find(root, skip=root / "new"))) == [("older", "b"), ("s", "a")]
    with pytest.raises(UsageError, match="is a cryproc store"):
        find(root / "old")


def test_odd_entries_of_a_disk(disk):
    put(disk, os.fsdecode(b"s/b\xe9b\xe9.wav"), "lost+found/a.wav")
    os.mkfifo((disk / "s/pipe.wav").path)
    Path(disk.path, "s/link.wav").symlink_to("nowhere")
    assert [(r.name, r.size) for r in find(disk).recordings] == [("b\\xe9b\\xe9", 1), ("link", -1)]


def test_a_site_or_infant_typed_in_two_ways_is_not_taken_for_two(manifest):
    assert {r.site for r in manifest("path,site\nnorth/a.wav,North\nnorth/b.wav,north.").recordings} == {"North"}
    with pytest.raises(InputProblems, match="line 3: infants 'p1' and 'P1' may be one"):
        manifest("path,infant\nnorth/a.wav,p1\nnorth/b.wav,P1")


def test_a_single_file(root):
    put(root, "s/a.rec", "s/a.lab", "s/b.wav")
    assert summary(find(root / "s/a.rec")) == {("s", "a"): ["a.lab"]}


def test_a_missing_or_empty_input_is_an_error(root):
    with pytest.raises(UsageError, match="missing or empty"):
        find(root)
    put(root, "notes.txt")
    with pytest.raises(UsageError, match="no audio"):
        find(root)


def test_a_changed_file_changes_its_stamp(root):
    put(root, "a.wav", "a.lab")
    (before,) = find(root).recordings
    put(root, "a.lab", content=b"1 2 cry")
    (after,) = find(root).recordings
    assert replace(after, labels=before.labels) == before != after


def test_over_a_thousand_keys(s3):
    root = Location.parse(s3)
    root.fs.pipe({f"{root.path}/s/{number}.wav": b"x" for number in range(1050)})
    assert len(find(root).recordings) == 1050


def test_a_manifest_lists_each_folder_once(root, monkeypatch):
    put(root, "audio/north/a.wav", "audio/north/a.lab", "audio/north/b.wav", "truth/b.txt", "audio/north/c.wav")
    text = f"""path,site,infant,labels,start_time,annotated_start_s,annotated_end_s,Weight
        ../audio/north/a.wav,north,007,,2024-02-01 13:30,600,900,3.10
        ..\\audio\\north\\A.WAV,north,007,,,0,60,
        {root}/audio/north/b.wav,north,NA,../truth/b.txt,NA,,,=1+1
        ../audio/north/gone.wav,../<script>,,,,,,"""
    put(root, "lists/all.csv", content=text.encode())
    walked, walk = [], Location.walk
    monkeypatch.setattr(Location, "walk", lambda self, **options: walked.append(self.name) or walk(self, **options))
    cohort = find(root / "lists/all.csv")
    gone, a, b = cohort.recordings
    assert sorted(walked) == ["north", "truth"]
    assert summary(cohort) == {("../<script>", "gone"): [], ("north", "a"): ["a.lab"], ("north", "b"): ["b.txt"]}
    assert (a.infant, a.start_time, a.spans) == ("007", "2024-02-01T13:30:00", ((0, 60), (600, 900)))
    assert (b.infant, b.start_time, b.spans) == ("NA", None, None)
    assert (a.covariates, b.covariates) == ({"Weight": "3.10"}, {"Weight": "=1+1"})
    assert (gone.size, a.size, a.audio.read()) == (-1, 1, b"x")


CLEAN = "path,infant,annotated_start_s,annotated_end_s\nnorth/a.wav,007,0.5,1200.25\nnorth/b.wav,Zoë,,\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1200.25", "1.200,25").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "sep=,\nCry study,,,\nFile\n,,,\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("path,infant,annotated_start_s", " Path ,Infant ID,Annotated start (s)"),
        CLEAN.replace("\n", ",,\n").replace(",", ", "),
        CLEAN.replace("1200.25", "0:20:00.25") + "# checked\n" + CLEAN,
    ],
)
def test_a_manifest_from_a_spreadsheet_gives_the_same_cohort(manifest, content):
    expected = manifest(CLEAN)
    assert [(r.site, r.infant, r.spans) for r in expected.recordings] == [
        ("north", "007", ((0.5, 1200.25),)),
        ("north", "Zoë", None),
    ]
    assert manifest(content) == expected


@pytest.mark.parametrize(
    ("cell", "other", "expected"),
    [
        ("2024-02-01T13:30:00+01:00", "", "2024-02-01T13:30:00"),
        ("2024-02-01 13:30 UTC+1", "", "2024-02-01T13:30:00"),
        ("2024-02-01 13:30:00 -05:00", "", "2024-02-01T13:30:00"),
        ("2024-02-01_13-30-00", "", "2024-02-01T13:30:00"),
        ("2024-02-01T13-10-00", "", "2024-02-01T13:10:00"),
        ("2024_02_01_10_11_12", "", "2024-02-01T10:11:12"),
        ("2024.02.01 10.11.12", "", "2024-02-01T10:11:12"),
        ("1.2.2024 13.30", "", "2024-02-01T13:30:00"),
        ("01 02 2024 13:30", "25 02 2024", "2024-02-01T13:30:00"),
        ("13:30 02_01_2024", "02_25_2024", "2024-02-01T13:30:00"),
        ("01-Feb-2024_13-30-00", "", "2024-02-01T13:30:00"),
        ("1 Feb 2024 10 pm", "", "2024-02-01T22:00:00"),
        ("Feb 1 24 13:30", "", "2024-02-01T13:30:00"),
        ("2024-02-01 13:30:00.250", "", "2024-02-01T13:30:00.250000"),
        ("2024/02/01 13:30 CET", "", "2024-02-01T13:30:00"),
        ("01.02.2024 13:30", "", "2024-02-01T13:30:00"),
        ("Feb 1, 2024 1:30 PM", "", "2024-02-01T13:30:00"),
        ("01/02/2024 13:30", "25/02/2024", "2024-02-01T13:30:00"),
        ("2/1/24 13:30", "2/25/24", "2024-02-01T13:30:00"),
        ("20240201_133000", "", "2024-02-01T13:30:00"),
        ("2024-02-01", "25/02/2024", "2024-02-01"),
    ],
)
def test_spellings_of_dates(manifest, cell, other, expected):
    assert manifest(f"path;start_time\nnorth/a.wav;{cell}\nnorth/b.wav;{other}").recordings[0].start_time == expected


@pytest.mark.parametrize("cell", ["240201", "240201_133000", "010224", "01 02 2024", "01_02_2024 13:30", "01022024"])
def test_a_date_whose_order_is_unclear_is_refused(manifest, cell):
    with pytest.raises(InputProblems, match="write it as 2024-02-01"):
        manifest(f"path;start_time\nnorth/a.wav;{cell}")


def test_a_recorders_time_stamps_do_not_decide_the_order_of_other_dates(manifest):
    with pytest.raises(InputProblems, match="day or the month first"):
        manifest("path;start_time\nnorth/a.wav;2/1/24\nnorth/b.wav;2024-02-01_13-10-00")


def test_a_date_without_a_time_of_day_is_noted(manifest):
    (note,) = manifest("path;start_time\nnorth/a.wav;2024-02-01\nnorth/b.wav;2024-02-01 00:00").notes
    assert "midnight" in note and note.endswith(": 1")


def test_all_problems_of_a_manifest_are_listed_at_once(manifest):
    rows = {
        "north/a.wav,n,1,,01/02/2024,,": "day or the month first",
        "north/a.wav,n,1,,13:30,,": "not a full date",
        "north/a.wav,n,1,gone.lab,,,": "does not exist",
        "north/a.wav,n,1,,,9,3": "no later than its start",
        "north/a.wav,n,1,,,9,": "needs both",
        'north/a.wav,n,1,,,0,"1,200"': "thousands separator",
        "north/a.wav,n,1,,,0,10:00": "hours:minutes:seconds",
        "north/a.wav,,1,,,,": "site is empty",
        ",n,1,,,,": "path is empty",
        "north/a.wav,n,1,,,0,5,1,5": "more cells",
        "ftp://127.0.0.1/a.wav,n,1,,,,": "not supported",
        "north/b.wav,n,3,,,,": "line 2 gives the same file another infant",
    }
    with pytest.raises(InputProblems) as raised:
        manifest("path,site,infant,labels,start_time,start_s,end_s\nnorth/b.wav,n,2,,,,\n" + "\n".join(rows))
    for line, (problem, cause) in enumerate(zip(raised.value.problems, rows.values(), strict=True), 3):
        assert f"list.csv, line {line}: " in problem and cause in problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "column named 'path'"),
        ("name,site\na.wav,n", "column named 'path'"),
        ("path,site\n", "lists no recordings"),
        ("path,Site,site\nnorth/a.wav,a,b", "more than one column"),
        ("path\nelsewhere/a.wav", "none of its files exist"),
        ('path,note\nnorth/a.wav,"5 cm\nnorth/b.wav,x\n', "quotation mark"),
    ],
)
def test_an_unusable_manifest_names_the_cause(manifest, content, cause):
    with pytest.raises(UsageError, match=cause):
        manifest(content)


@pytest.mark.parametrize(("heading", "cell"), [("annotated_start_min", "10"), ("Start", "600"), ("span", "600-900")])
def test_a_span_in_a_column_that_is_not_understood_is_refused(manifest, heading, cell):
    with pytest.raises(InputProblems, match="looks like an annotated span"):
        manifest(f"path,{heading}\nnorth/a.wav,{cell}")


def test_other_columns_are_not_taken_for_spans(manifest):
    cohort = manifest("path,annotated,annotator_gender,end,age_range\nnorth/a.wav,1,2,2024-02-01,4-8")
    assert len(cohort.recordings[0].covariates) == 4


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    ids=st.lists(
        st.text('07NAäß日 ,;"=<>/.|', min_size=1, max_size=8).map(str.strip).filter(bool),
        min_size=1,
        max_size=4,
        unique_by=lambda name: " ".join(name.split()).rstrip("."),
    ),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_ids_survive_any_csv_dialect(tmp_path_factory, ids, delimiter, encoding, quoting):
    root = Location.parse(tmp_path_factory.getbasetemp() / "dialects")
    text = io.StringIO()
    rows = [(infant, f"{number}.wav") for number, infant in enumerate(ids)]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("infant", "path"), *rows])
    put(root, "0.wav", "list.csv", content=text.getvalue().encode(encoding))
    assert [recording.infant for recording in find(root / "list.csv").recordings] == ids
