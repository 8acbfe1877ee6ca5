import datetime
import json

import label_reading
import pandas as pd
import pytest
from label_reading import put
from openpyxl import Workbook

from agt.pipeline.dataset.annotations import read_label_file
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


def test_every_sheet_is_read_and_may_name_its_video(tmp_path):
    book = Workbook()
    for name in "ab":
        sheet = book.create_sheet(name)
        sheet.append(["Start", "End", "Label"])
        sheet.append([1, 2, "run"])
    book.save(tmp_path / "annotations.xlsx")
    assert label_reading.rows(tmp_path) == [("a", 1, 2, "run"), ("b", 1, 2, "run")]


def test_a_name_alone_is_a_video_in_which_nothing_happens(tmp_path):
    text = "video,start,end,label\npen 1,1,2,run\npen 1,1,2,run\npen 2,,,\nChecked by Ann,,,\n"
    put(tmp_path, "annotations.csv", text)
    result = label_reading.read(tmp_path)
    assert (result.rows, result.asked) == ([("pen 1", 1, 2, "run")], {"pen 1", "pen 2"})


@pytest.mark.parametrize(
    "name",
    [
        "annotations/a.mat",
        "annotations.ods",
        "annotations/videos/b.xml",
        "annotations/c.json",
        "annotations/d",
    ],
)
def test_no_file_is_passed_over_in_silence(tmp_path, name):
    put(tmp_path, "annotations.csv", CLEAN)
    for side in ("README.txt", ".hidden/x.csv", "a.pfsx", "a.eaf.001", "mapping.txt", "~$a.xlsx"):
        put(tmp_path, f"annotations/{side}", "0 run")
    assert label_reading.rows(tmp_path) == ROWS
    put(tmp_path, name, "[1]" if name.endswith("json") else "<a/>")
    errors = label_reading.read(tmp_path).errors
    assert errors.startswith(f"{tmp_path / name}: ") and "a BORIS project" in errors


@pytest.mark.parametrize(
    "name",
    [
        "boris-current-several-videos",
        "boris-project",
        "boris-tabular-events",
        "boris-time-offset",
        "boris-two-cameras",
        "cvat-xml",
        "elan-tab-export",
        "label-studio-timeline",
        "per-frame-table",
        "several-raters",
        "solomon-time-grid",
    ],
)
def test_labs_files(shared, name):
    folder = shared / "lab-files" / name
    videos = {path.stem: {"file": path} for path in folder.glob("videos/*")}
    settings = {"elan-tab-export": {"tiers": "Movement"}, "several-raters": {"rater": "rater1"}}
    result = label_reading.read(folder, videos, **settings.get(name, {}))
    expected = sorted(pd.read_csv(folder / "expected.csv").itertuples(index=False, name=None))
    assert (result.rows, result.gaps, result.errors) == (expected, [], "")
