import numpy as np
import pytest
from label_reading import INF, put, read, rows
from making import write_video

WORDS = ["background"] * 5 + ["run"] * 20 + ["sit down"] * 5 + ["background"] * 80 + ["run"] * 10
EVENTS = [("a", 0.5, 2.5, "run"), ("a", 2.5, 3, "sit down"), ("a", 11, 12, "run")]


def lines(heading, form):
    cells = (
        {"n": n, "m": n + 1, "t": n / 10, "ms": n * 100, "w": w, "blank": w * (w != "background")}
        | {"b": int(w == "background"), "r": int(w == "run"), "s": int(w == "sit down")}
        | {
            "R": w == "run",
            "S": w == "sit down",
            "x": "x" * (w == "run"),
            "y": "x" * (w == "sit down"),
        }
        for n, w in enumerate(WORDS)
    )
    return heading + "".join(form.format(**one) + "\n" for one in cells)


TABLES = {
    "a_labels.csv": lines(",background,run,sit down\n", "{n},{b},{r},{s}"),
    "units/a.csv": lines(",run,sit down\n-,-,-\n", "{n},{r},{s}") + "Total,30,5\n",
    "from one/a.csv": lines("Frame,run,sit down,notes\n", "{m},{r}.0,{s},fine"),
    "no counter/a.tsv": lines("run\tsit down\n", "{R}\t{S}"),
    "ticks/a.csv": lines("My study\n\nframe_idx;run;sit down\n", "{n};{x};{y}"),
    "grid/a.csv": lines("Time;Behaviour\n", "{t};{blank}").replace(".", ","),
    "ms/a.csv": lines("frame,Time (ms),Posture\n", "{n},{ms},{w}"),
    "all.csv": lines("video,frame,label\n", "a.mp4,{n},{w}"),
    "groundTruth/a.txt": lines("", "{w}"),
    "padded/a.csv": lines("", "{w};;"),
    "blanks/a.txt": lines("", "{blank}"),
    "headed/a.txt": lines("label\n", "{w}") + "\n\n\n\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_run_of_rows_is_an_event(tmp_path, name):
    put(tmp_path, f"annotations/{name}", TABLES[name])
    result = read(tmp_path)
    assert (result.rows, result.gaps, result.errors) == (EVENTS, [], "")
    assert result.found.complete == {"a"}


def test_a_table_of_only_the_busy_frames(tmp_path):
    busy = "".join(f"{n},{word}\n" for n, word in enumerate(WORDS[:115]) if word != "background")
    put(tmp_path, "annotations/a.csv", f"frame,label\n{busy}")
    result = read(tmp_path)
    assert (result.rows, result.gaps) == ([*EVENTS[:2], ("a", 11, 11.5, "run")], [])
    assert not result.found.complete


def test_minus_one_and_the_end_of_a_short_grid_are_unlabelled(tmp_path):
    flags = [1] * 10 + [0] * 10 + [-1] * 100
    put(
        tmp_path, "annotations/a.csv", ",run\n" + "".join(f"{n},{f}\n" for n, f in enumerate(flags))
    )
    put(tmp_path, "annotations/b.csv", "time,run\n2,0\n3,1\n4,1\n5,0\n")
    result = read(tmp_path)
    assert result.rows == [("a", 0, 1, "run"), ("b", 3, 5, "run")]
    assert result.gaps == [("a", 2, 12), ("b", 0, 2), ("b", 6, INF)]


def test_a_rate_is_never_guessed(tmp_path):
    put(tmp_path, "annotations/a.txt", lines("", "{w}"))
    assert "frame rate of a is not known" in read(tmp_path, {"a": {"duration": 12}}).errors
    faster = {"a": {"duration": 12, "fps": 30}}
    assert "runs to frame 120, but a has 360 frames" in read(tmp_path, faster).errors
    assert rows(tmp_path, faster, fps=10) == EVENTS
    assert read(tmp_path, faster, fps=30).gaps == [("a", 4, INF)]
    assert "but a has 60 frames" in read(tmp_path, faster, fps=5).errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,label\n1,run\n1.5,sit\n7,run\n7.2,sit\n11,run\n", "not evenly spaced"),
        ("time,run\n0,0\n100,1\n200,1\n300,0\n", "run to 400 s, but a lasts 12 s"),
        ("frame,run\n0,0\n1,1\n1,1\n2,0\n3,0\n4,0\n", "row 4 repeats"),
        ("frame,run,x\n0,0,3.5\n1,1,4\n2,1,4\n3,0,1\n", "'x' is not a column of 0s and 1s (row 2"),
        ("run\nsit\nsleep\n", "no header row that is known"),
    ],
)
def test_what_is_not_a_grid_of_labels_is_named(tmp_path, text, message):
    put(tmp_path, "annotations/a.csv", text)
    assert message in read(tmp_path).errors


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_frames_of_a_varying_rate_keep_their_own_times(tmp_path, ending):
    times = [n * 100 for n in range(10)] + [1000 + n * 300 for n in range(10)]
    pictures = [np.full((16, 16, 3), n, np.uint8) for n in range(20)]
    videos = {"a": {"file": write_video(tmp_path / f"a.{ending}", pictures, times=times)}}
    put(tmp_path, "annotations/a.txt", "none\n" * 5 + "run\n" * 10 + "none\n" * 5)
    assert rows(tmp_path, videos) == [("a", 0.5, 2.5, "run")]
    (tmp_path / "annotations/a.txt").unlink()
    put(tmp_path, "annotations.json", [task("a.mp4", [(1, [(6, 15, "run")])])])
    assert "frame rate of a varies" in read(tmp_path, videos).errors


def test_a_stated_rate_that_is_not_the_videos_own(tmp_path):
    file = write_video(tmp_path / "a.mp4", [np.zeros((16, 16, 3), np.uint8)] * 40, fps=20)
    videos = {"a": {"file": file, "fps": 10}}
    for count in (10, 20):  # a row for each stated frame, and for each real one
        put(tmp_path, "annotations/a.txt", "run\n" * count + "none\n" * count)
        assert rows(tmp_path, videos) == [("a", 0, 1, "run")]
    put(tmp_path, "annotations/a.txt", "start,end,label\n0,9,run\n")
    assert "20 a second but is said to have 10" in read(tmp_path, videos, unit="frames").errors


def test_a_spreadsheet_in_frames_is_read_once_its_counting_is_stated(tmp_path):
    put(tmp_path, "annotations.csv", "video,start_frame,end_frame,label\na,5,24,run\n")
    assert "unit: frames" in read(tmp_path).errors
    assert rows(tmp_path, unit="frames") == EVENTS[:1]


def task(video, annotations, **data):
    def result(start, end, label):
        value = {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}
        return {"from_name": "acts", "type": "timelinelabels", "value": value}

    done = [
        {
            "id": who,
            "completed_by": who,
            "was_cancelled": not who,
            "result": [result(*r) for r in own],
        }
        for who, own in annotations
    ]
    return {"id": 1, "data": {"video": video} | data, "annotations": done}


def test_label_studio(tmp_path):
    tasks = [
        task("/data/upload/3/0a1b2c3d-a.mp4", [(1, [(6, 25, "run")]), (0, [(1, 9, "sit")])]),
        task("/data/local-files/?d=day%201/b%20c.mp4", [(2, [(21, 40, "sit")])], fps=20),
        task("s3://bucket/quiet.mp4?signature=1", [(1, [])]),
        task("later.mp4", []),
    ]
    put(tmp_path, "annotations.json", tasks)
    result = read(tmp_path)
    assert (result.rows, result.errors) == ([EVENTS[0], ("b c", 1, 2, "sit")], "")
    assert (result.asked, result.found.not_labelled) == ({"a", "b c", "quiet"}, ["later.mp4"])
    assert rows(tmp_path, fps=5)[0] == ("a", 1, 5, "run")


def test_label_studios_short_form_with_two_annotators(tmp_path):
    def entry(who, start, label):
        acts = [{"ranges": [{"start": start, "end": 25}], "timelinelabels": [label]}]
        return {"video": "a.mp4", "id": 1, "acts": acts, "annotator": who, "annotation_id": who}

    put(tmp_path, "annotations.json", [entry(1, 6, "run"), entry(2, 9, "sit")])
    assert "by 1, 2" in read(tmp_path).errors
    assert rows(tmp_path, rater=1) == EVENTS[:1]


@pytest.mark.parametrize(("counted", "refused"), [(24, True), (30, False)])
def test_label_studios_default_rate_is_noticed(tmp_path, counted, refused):
    events = [(second * counted + 1, second * counted + 9, "run") for second in range(0, 60, 2)]
    put(tmp_path, "annotations.json", [task("a.mp4", [(1, events)])])
    assert ("labels.fps" in read(tmp_path, {"a": {"duration": 60, "fps": 30}}).errors) == refused


def track(label, boxes, more=""):
    shapes = "".join(
        f'<box frame="{frame}" outside="{out}">{inner}</box>' for frame, out, inner in boxes
    )
    return f'<track id="0" label="{label}" {more}>{shapes}</track>'


def test_cvat_job_with_a_track_that_returns(tmp_path):
    meta = "<meta><job><id>4</id><size>40</size><start_frame>20</start_frame><frame_filter>step=2</frame_filter></job></meta>"
    doing = '<attribute name="doing">{}</attribute>'.format
    boxes = [(20, 0, doing("run")), (26, 0, doing("sit")), (30, 1, ""), (96, 0, doing("run")), (98, 0, doing("run"))]  # fmt: skip
    put(
        tmp_path,
        "annotations/a/annotations.xml",
        f"<annotations>{meta}{track('rat', boxes)}</annotations>",
    )
    result = read(tmp_path)
    assert result.rows == [("a", 2, 3, "rat"), ("a", 9.6, 10, "rat")]
    assert result.gaps == [("a", 0, 2), ("a", 10, INF)]
    assert [row[1:] for row in rows(tmp_path, tiers="doing")] == [(2, 2.6, "run"), (2.6, 3, "sit"), (9.6, 10, "run")]  # fmt: skip


def test_cvat_project_numbers_its_frames_across_tasks(tmp_path):
    tasks = "".join(
        f"<task><id>{n}</id><name>{name}.mp4</name><size>120</size><subset>{subset}</subset></task>"
        for n, (name, subset) in enumerate([("a", "Test"), ("b", "Test"), ("c", "Train")])
    )
    tags = "".join(f'<image id="{n}" task_id="2"><tag label="sit"/></image>' for n in (3, 4, 5, 9))
    own = track("run", [(125, 0, ""), (145, 1, "")], 'task_id="1"')
    meta = f"<meta><project><tasks>{tasks}</tasks></project></meta>"
    put(tmp_path, "annotations.xml", f"<annotations>{meta}{own}{tags}</annotations>")
    result = read(tmp_path)
    assert result.rows == [("b", 0.5, 2.5, "run"), ("c", 0.3, 0.6, "sit"), ("c", 0.9, 1, "sit")]
    assert (result.gaps, result.found.complete) == ([], {"a", "b", "c"})
