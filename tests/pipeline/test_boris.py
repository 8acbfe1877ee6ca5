import gzip
import json

import pytest
from label_reading import INF, observation, project, put, read, rows

AGGREGATED = "Observation id,Observation type,Source,Time offset (s),Coding duration,Media duration (s),Subject,Behavior,Modifier #1,Behavior type,Start (s),Stop (s),Duration (s),Media file name\n"
TABULAR = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Modifier #1,Behavior type,Time,Media file name\n"
CHAIN = {"D:/a.mp4": 8, "D:/quiet; b.mp4": 5, "D:/c.mp4": 6, "D:/d.mp4": 4}
SOURCE = f"player #1:{';'.join(CHAIN)},2.5"
LENGTHS = "8.000;5.000;6.000;4.000"
IN_TURN = {
    "annotations.csv": f"{AGGREGATED}o,Media file,{SOURCE},3,{LENGTHS},No focal subject,run,,STATE,3.5,10.5,7,D:/a.mp4\n"
    f"o,Media file,{SOURCE},3,{LENGTHS},No focal subject,sit,,STATE,20.5,22.5,2,D:/d.mp4\n",
    "annotations/o.csv": TABULAR
    + "".join(
        f"o,{SOURCE},{LENGTHS},,{code},,{kind},{time},Not found\n"
        for time, code, kind in [(3.5, "run", "START"), (10.5, "run", "STOP"), (20.5, "sit", "START"), (22.5, "sit", "STOP")]
    ),
    "annotations/old.tsv": "Observation id\to\n\n"
    + "".join(f"Player #1\t{name}\n" for name in CHAIN)
    + "\nTime offset (s)\t2.5\n\nTime\tMedia file path\tTotal length\tSubject\tBehavior\tStatus\n"
    "3.5\tD:/a.mp4\t23\t\trun\tSTART\n10.5\tD:/a.mp4\t23\t\trun\tSTOP\n20.5\tD:/c.mp4\t23\t\tsit\tSTART\n22.5\tD:/d.mp4\t23\t\tsit\tSTOP\n",
    "annotations.boris": project(
        o=observation([CHAIN], [(3.5, "run"), (20.5, "sit"), (10.5, "run"), (22.5, "sit")], offset=2.5)
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", IN_TURN)
def test_each_video_gets_its_own_clock(tmp_path, name):
    put(tmp_path, name, IN_TURN[name])
    result = read(tmp_path, {file[3:-4]: {"duration": length} for file, length in CHAIN.items()})
    assert result.rows == [("a", 1, 8, "run"), ("c", 5, 6, "sit"), ("d", 0, 1, "sit")]
    assert (result.asked, result.gaps, result.errors) == ({"a", "quiet; b", "c", "d"}, [], "")


@pytest.mark.parametrize("name", ["annotations.csv", "annotations/o.csv"])
def test_an_export_after_a_spreadsheet_has_been_at_it(tmp_path, name):
    """Its first column is gone, and its times have commas while the offset, being text, has not."""
    lines = [line.split(",")[1:] for line in IN_TURN[name].splitlines()]
    times = {"3.5": "3,500", "10.5": "10,500", "20.5": "20,500", "22.5": "22,500"}
    put(tmp_path, name, "\n".join("\t".join(times.get(c, c) for c in line) for line in lines))
    assert rows(tmp_path) == [("a", 1, 8, "run"), ("c", 5, 6, "sit"), ("d", 0, 1, "sit")]


def test_an_observation_for_each_subject_is_not_two_raters(tmp_path):
    focal = {who: observation([{"a.mp4": 12}], [(1, "run", who), (3, "run", who)]) for who in "xy"}
    put(tmp_path, "annotations.boris", project(**focal))
    errors = read(tmp_path).errors
    assert "several subjects (x, y)" in errors and "more than once" not in errors
    assert (len(rows(tmp_path, subject="x")), len(rows(tmp_path, subject="all"))) == (1, 2)


def test_an_old_export_needs_all_its_videos(shared, tmp_path):
    lines = (shared / "tool-exports/boris_aggregated.tsv").read_text().splitlines(keepends=True)
    first, second = "video_test_25fps_180s", "video_test_25fps_360s"
    videos = {first: {"duration": 179.96}, second: {"duration": 359.96}}
    put(tmp_path, "annotations.tsv", "".join(lines))
    assert "(subject1, subject2, No focal subject)" in read(tmp_path, videos).errors
    result = read(tmp_path, videos, subject="all")
    assert (len(result.rows), result.errors) == (10, "")
    assert "gives a length: 8" in result.notes
    assert (result.rows[0], result.rows[3]) == (
        (first, 1.8, 8.125, "s"),
        (second, 47.805, 73.53, "s"),
    )
    put(tmp_path, "annotations.tsv", "".join(lines[:1] + lines[7:]))
    assert "cannot be shared out" in read(tmp_path, videos, subject="all").errors


@pytest.mark.parametrize(
    ("offset", "second", "gaps"),
    [(2, [(0, 1), (7, 9)], [(10, INF)]), (-3, [(4, 6)], [(0, 3)]), (0, [(1, 3), (9, 11)], [])],
)
def test_a_second_camera_is_shifted_by_its_offset(tmp_path, offset, second, gaps):
    players = [{"a.mp4": 12}, {"b.mp4": 12}, {"sound.wav": 12}]
    moments = [(time, "run") for time in (1, 3, 9, 11)]
    one = observation(players, moments, info={"offset": {"1": 0, "2": offset}})
    put(tmp_path, "annotations.boris", project(o=one))
    result = read(tmp_path)
    assert [row[1:3] for row in result.rows] == [(1, 3), (9, 11), *second]
    assert result.gaps == [("b", *gap) for gap in gaps]
    assert result.found.same_scene == [result.asked] == [{"a", "b"}]


def test_an_export_cannot_place_a_camera_of_another_length(tmp_path):
    row = "o,Media file,player #1:a.mp4|player #2:b.mp4,0,2,12.000|{},,run,,STATE,1,3,2,a.mp4\n"
    put(tmp_path, "annotations.csv", AGGREGATED + row.format("12.040"))
    assert rows(tmp_path) == [("a", 1, 3, "run"), ("b", 1, 3, "run")]
    put(tmp_path, "annotations.csv", AGGREGATED + row.format("19.000"))
    result = read(tmp_path)
    assert (result.rows, result.gaps) == ([("a", 1, 3, "run")], [("b", 0, INF)])


def test_only_the_observation_interval_is_labelled(tmp_path):
    players = [{"a.mp4": 12, "b.mp4": 12, "c.mp4": 12}]
    interval = {"observation time interval": [2, 15]}
    one = observation(players, [(103, "run"), (104, "run")], offset=100, **interval)
    with gzip.open(tmp_path / "annotations.boris.gz", "wt") as file:
        json.dump(project(o=one), file)
    result = read(tmp_path)
    assert result.rows == [("a", 3, 4, "run")]
    assert result.gaps == [("a", 0, 2), ("b", 3, INF), ("c", 0, INF)]


def test_times_by_the_files_dates(tmp_path):
    dates = {"media_creation_time": {"a.mp4": 1.7e9, "b.mp4": 1.7e9 + 500}}
    moments = [(1.7e9 + 502, "run"), (1.7e9 + 504.5, "run")]
    players = [{"a.mp4": 12, "b.mp4": 12}]
    one = observation(players, moments, info=dates, media_creation_date_as_offset=True)
    put(tmp_path, "annotations.boris", project(o=one))
    result = read(tmp_path)
    assert (result.rows, result.gaps) == ([("b", 2, 4.5, "run")], [])


def test_moments_pair_by_subject_and_modifier(tmp_path):
    moments = [
        (1, "run", "m1"),
        (2, "run", "m2"),
        (3, "run", "m1"),
        (6, "run", "m2"),
        (7, "peck", "m1"),
    ]
    moments += [(8, "sit", "m1", "up"), (9, "sit", "m1", "down"), (10, "sit", "m1", "up"), (11, "sit", "m1", "down")]  # fmt: skip
    put(tmp_path, "annotations.boris", project(o=observation([{"a.mp4": 12}], moments)))
    assert "several subjects (m1, m2)" in read(tmp_path).errors
    assert rows(tmp_path, subject="M2") == [("a", 2, 6, "run")]
    assert rows(tmp_path, subject="m1", point_duration=1, rename={"sit|up": "beg"}) == [
        ("a", 1, 3, "run"),
        ("a", 6.5, 7.5, "peck"),
        ("a", 8, 10, "beg"),
        ("a", 9, 11, "sit"),
    ]


def test_a_start_with_no_stop_is_named_unless_its_class_is_dropped(tmp_path):
    moments = [(1, "run"), (2, "run"), (4.5, "sit")]
    put(tmp_path, "annotations.boris", project(o=observation([{"a.mp4": 12}], moments)))
    assert "observation o at 4.5 s: 'sit' has a start with no stop" in read(tmp_path).errors
    assert rows(tmp_path, rename={"sit": None}) == [("a", 1, 2, "run")]
    put(tmp_path, "annotations.csv", f"{TABULAR}o,player #1:b.mp4,0,12,,run,,STOP,3,b.mp4\n")
    assert "row 2: 'run' stops, but never started" in read(tmp_path).errors


def test_a_video_observed_twice(tmp_path):
    def by(name, end):
        moments, variables = [(1, "run"), (end, "run")], {"Observer": name}
        return observation([{"a.mp4": 12}], moments, independent_variables=variables)

    live = {"type": "LIVE", "events": []}
    put(tmp_path, "annotations.boris", project(a_AB=by("", 3), a_CD=by("", 4), field=live))
    assert "by a_AB, a_CD" in read(tmp_path).errors
    assert "no video: 1 (field)" in read(tmp_path).notes
    assert rows(tmp_path, rater="*_cd") == [("a", 1, 4, "run")]
    put(tmp_path, "annotations.boris", project(one=by("Ann", 3), two=by("Ben", 4)))
    assert "by Ann, Ben" in read(tmp_path).errors
    assert rows(tmp_path, rater="Ann") == [("a", 1, 3, "run")]
