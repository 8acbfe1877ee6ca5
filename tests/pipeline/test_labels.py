import datetime
import json
from pathlib import Path

import pytest
from making import found_table
from openpyxl import Workbook

from agt.eval.exports.predictions import write_predictions
from agt.pipeline.dataset.annotations import read_label_file
from agt.pipeline.dataset.readers.detections import read_detections
from agt.pipeline.dataset.readers.observations import on_own_clocks
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels

ROWS = [("007", 1.5, 62.25, "café"), ("NA", 1234.5, 3700.0, "a, b")]
CLEAN = 'video,start,end,label\n007,1.5,62.25,café\nNA,1234.5,3700,"a, b"\n'
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decomposed": CLEAN.replace("é", "e\u0301").encode(),
    "unicode text": "video\tstart\tend\tlabel\n007\t1.5\t62.25\tcafé\nNA\t1234.5\t3700\ta, b".encode(
        "utf-16"
    ),
    "german": "sep=;\nvideo;start;end;label\n007;1,5;62,25;café\nNA;1.234,5;3.700;a, b\n".encode(),
    "thousands": 'video,start,end,label\n007,1.5,62.25,café\nNA,"1,234.5","3,700","a, b"'.encode(),
    "total": f"{CLEAN}Total,1236,3762.25,\n".encode(),
    "units": CLEAN.replace("label\n", "label\n-,(s),s,\n").encode(),
    "titles": f"My study\n,,,\n\n{CLEAN},,,\n\n".encode(),
    "names": 'Behaviour, Offset (s) ,Notes,File Name,ONSET\ncafé , 62.25,,007,1.5\n"a, b",3700,x,NA,1234.5'.encode(),
    "clock": 'video,start,end,label\n007,00:01.500,1:02.25,café\nNA,20:34.5,1:01:40,"a, b"'.encode(),
    "ms": 'video,start_ms,end_ms,label\n007,1500,62250,café\nNA,1234500,3700000,"a, b"'.encode(),
    "duration": 'video,start,duration,label\n007,1.5,60.75,café\nNA,1234.5,2465.5,"a, b"'.encode(),
}


def read(path, **settings):
    problems = Problems()
    labels = read_label_file(path, Labels(**settings), problems).labels
    return [tuple(label[:4]) for label in labels], "\n".join(problems.errors)


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    (tmp_path / "a.csv").write_bytes(SAVED[way])
    assert read(tmp_path / "a.csv") == (ROWS, "")


def test_a_workbook_with_a_cover_sheet_and_time_cells(tmp_path):
    book = Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet()
    sheet.append(["Video", "Start", "End", "Label"])
    sheet.append(["007", 1.5, datetime.time(0, 1, 2, 250000), "café"])
    sheet.append(["NA", datetime.timedelta(seconds=1234.5), 3700, "a, b"])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == (ROWS, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('video,start,end,label\nv,1,"1,234",a', "row 2: end '1,234' can be read as a decimal or"),
        ("video,start,end,label\n\nv,1,5,2,5,a", "row 3 has more cells"),
        ("video,start,end,label\nv,soon,2,a", "row 2: start 'soon' is not a number"),
        ("video,start,end,label\nv,1,inf,a", "row 2: end 'inf' is not a number"),
        ("video,start,end,label\nv,1,,a", "row 2: it has no end"),
        ('video,start,end,label\nv,1,2,"a\nv,3,4,b\n', "row 2 runs over several lines"),
        ("video,start_frame,end_frame,label\nv,1,2,a", "in frames"),
        ("video,start (hh:mm),end (hh:mm),label\nv,0:01,0:02,a", "hours and minutes"),
        ("video,start,end,end,label\nv,1,2,3,a", "two columns are headed 'end'"),
        ("video,start,end\nv,1,2", "no header row"),
        ("", "empty"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    assert message in read(tmp_path / "a.csv")[1]


def test_boris_clock_is_shared_out_among_its_videos(shared):
    problems = Problems()
    labels = read_label_file(
        shared / "tool-exports/boris_aggregated.tsv", Labels(), problems
    ).labels
    lengths = {"video_test_25fps_180s.mp4": 179.96, "video_test_25fps_360s.mp4": 359.96}
    moved = on_own_clocks(labels, lengths.get, problems)
    states = [label[:3] for label in moved if label.end > label.start]
    assert (len(states), len(moved), problems.errors) == (10, 18, [])
    assert states[0] == ("video_test_25fps_180s.mp4", 1.8, 8.125)
    assert states[3] == ("video_test_25fps_360s.mp4", 47.805, 73.53)
    on_own_clocks(labels[6:], lengths.get, problems)
    assert "cannot be shared out" in problems.errors[0]


def test_elan_needs_its_tiers_named(shared):
    path = shared / "tool-exports/elan.eaf"
    assert "ID_1_Gesture_R1" in read(path)[1]
    rows, errors = read(path, tiers="ID_1_Gesture_R1")
    assert (len(rows), rows[0][1:], errors) == (3, (7.169, 8.225, "Head_butt"), "")


def test_via_project_and_csv(tmp_path):
    attributes = {"1": {"aname": "Activity", "options": {"0": "run"}}}
    project = {
        "attribute": attributes,
        "file": {"4": {"fname": "v.mp4"}},
        "view": {"2": {"fid_list": [4]}},
        "metadata": {
            "a": {"vid": "2", "z": [1.5, 3], "xy": [], "av": {"1": "0"}},
            "box": {"vid": "2", "z": [2], "xy": [2, 1, 1, 5, 5], "av": {"1": "0"}},
        },
    }
    (tmp_path / "p.json").write_text(json.dumps(project))
    (tmp_path / "p.csv").write_text(
        f"# Exported using VGG Image Annotator\n# ATTRIBUTE = {json.dumps(attributes)}\n"
        "# CSV_HEADER = metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata\n"
        '"a","[""v.mp4""]",0,"[1.5,3]","[]","{""1"":""0""}"\n'
    )
    assert read(tmp_path / "p.json") == read(tmp_path / "p.csv") == ([("v.mp4", 1.5, 3, "run")], "")


def test_predictions_read_back_and_stay_text(tmp_path):
    rows = [
        ("=v", 1.0, 4.0, "=1+1", 0.9),
        ("=v", 2.0, 3661.5, "<b>&", 0.8),
        ("=v", 3.0, 5.0, "=1+1", 0.7),
    ]
    for ending in ("csv", "json", "eaf", "srt", "vtt"):
        write_predictions(found_table(rows), {"=v": Path("a b.mp4")}, tmp_path / f"d.{ending}")
    assert "'=v,1.0,4.0,'=1+1,0.9\n" in (tmp_path / "d.csv").read_text()
    for name in ("d.csv", "d.json"):
        assert list(read_detections(tmp_path / name).itertuples(index=False)) == rows
    events, _ = read(tmp_path / "d.eaf", tiers=["=1+1", "=1+1 (2)", "<b>&"])
    assert [event[1:] for event in events] == [row[1:4] for row in rows]
    assert events[0][0].endswith("/a b.mp4")
    assert (tmp_path / "d.srt").read_text().startswith("1\n00:00:01,000 --> 00:00:02,000\n=1+1\n\n")
    assert (
        (tmp_path / "d.vtt")
        .read_text()
        .endswith("00:00:05.000 --> 01:01:01.500\n&lt;b&gt;&amp;\n\n")
    )
