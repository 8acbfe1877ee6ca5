import json
import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_reading import put, read, rows
from making import edit, found_table

from agt.eval.exports.colours import class_colours
from agt.eval.exports.lettering import lettered
from agt.eval.exports.predictions import may_hold_work, write_predictions
from agt.pipeline.dataset.readers.detections import read_detections

CLASSES = ["run", "sit\x07", "never", "run score"]
FOUND = [
    ("a", 1.0, 3.0, "run", 0.9125),
    ("a", 2.0, 5.5, "sit\x07", 0.75),
    ("b", 4.0, 6.0, "run", 0.5),
]
EVENTS = [row[:4] for row in FOUND]


def draft(folder, ending, names="a", found=FOUND):
    path = folder / f"annotations/night.{ending}"
    videos = {name: folder / f"My Vidéos 100%25/{name}.mp4" for name in names}
    table = found_table([row for row in found if row[0] in names])
    write_predictions(table, videos, path, classes=CLASSES, durations=dict.fromkeys(names, 12))
    return path


def correct(path):
    edit(path, *(('"5500"', '"5000"') if path.suffix == ".eaf" else ("5.5,", "5.0,")))


def saved_again(path):
    if path.suffix == ".eaf":
        path.write_text(ElementTree.canonicalize(from_file=path, strip_text=True), encoding="utf-8")
    else:
        path.write_text(json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True))


@pytest.mark.parametrize("ending", ["boris", "eaf"])
def test_a_draft_is_labels_once_it_is_changed_or_accepted(tmp_path, ending):
    put(tmp_path, "annotations.csv", "video,start,end,label\nold,1,2,run\n")
    path, old = draft(tmp_path, ending), ("old", 1, 2, "run")
    assert not may_hold_work(path)
    assert f"`labels: {{accept: ['night.{ending}']}}`" in read(tmp_path).errors
    saved_again(path)
    assert may_hold_work(path) and "model's draft" in read(tmp_path).errors
    assert rows(tmp_path, accept="a") == rows(tmp_path, accept=path.name) == [*EVENTS[:2], old]
    correct(path)
    corrected = [EVENTS[0], ("a", 2, 5, "sit\x07"), old]
    assert rows(tmp_path) == rows(tmp_path, tiers="the lab's own") == corrected
    put(tmp_path, "annotations.csv", "video,start,end,label\nold,1,2,run\na,9,10,other\n")
    assert "a: labelled more than once" in read(tmp_path).errors
    assert rows(tmp_path, rater=path.name) == corrected


def test_only_the_corrected_observations_of_a_project_count(tmp_path):
    correct(draft(tmp_path, "boris", "abc"))
    result = read(tmp_path)
    assert (result.asked, result.errors, len(result.found.not_labelled)) == ({"a"}, "", 2)
    assert result.found.corrected == {"a"}
    assert "nobody has changed, left unlabelled" in result.notes and "2 (b, c)" in result.notes
    assert read(tmp_path, accept="c").asked == {"a", "c"}


def test_drafts_have_every_class_and_the_scores(tmp_path):
    project = json.loads(draft(tmp_path, "boris").read_bytes().decode("ascii"))
    assert [entry["code"] for entry in project["behaviors_conf"].values()] == CLASSES
    assert project["observations"]["a"]["events"][1][:5] == [2.0, "", "sit\x07", "", "score 0.750"]
    root = ElementTree.parse(draft(tmp_path, "eaf")).getroot()
    tiers = {one.get("TIER_ID"): "".join(one.itertext()).split() for one in root.iter("TIER")}
    assert len(tiers) == 8 and tiers["never"] == tiers["run score"] == []
    assert (tiers["sit␇"], tiers["sit␇ score"]) == (["sit␇"], ["0.750"])
    link = root.find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert link["MEDIA_URL"] == f"file://{tmp_path}/My Vidéos 100%25/a.mp4"
    assert link["RELATIVE_MEDIA_URL"] == "../My Vidéos 100%25/a.mp4"


def test_corrections_in_elan(tmp_path):
    path = draft(tmp_path, "eaf")
    edit(path, "<ANNOTATION_VALUE>run<", "<ANNOTATION_VALUE>never<")
    assert rows(tmp_path)[0] == ("a", 1, 3, "never")
    edit(path, 'ANNOTATION_REF="a1"', 'ANNOTATION_REF="gone"')
    assert "it says 'never' on the tier 'run'" in read(tmp_path).errors
    edit(path, "<ANNOTATION_VALUE>never<", "<ANNOTATION_VALUE><")
    assert rows(tmp_path, accept="a")[0] == EVENTS[0]
    edit(path, 'TIER_ID="run"', 'TIER_ID="dash"')
    assert rows(tmp_path)[0] == ("a", 1, 3, "dash")


@pytest.mark.parametrize("ending", ["boris", "eaf"])
def test_a_part_of_a_file_keeps_its_name(tmp_path, ending):
    path = tmp_path / f"annotations/x.{ending}"
    write_predictions(found_table(FOUND[:1]), {"a": Path("two cages.mp4")}, path)
    assert rows(tmp_path, accept="*") == EVENTS[:1]


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), max_size=6, unique=True)


@given(spans=spans, unit=st.sampled_from([0.001, 0.25]))
def test_overlapping_events_fit_each_tool(tmp_path_factory, spans, unit):
    found = [("a", start * unit, (start + length) * unit, "run", 0.5) for start, length in spans]
    elan, boris = (tmp_path_factory.mktemp("draft") for _ in range(2))
    draft(elan, "eaf", found=found), draft(boris, "boris", found=found)
    assert "model's draft" in read(elan).errors and "model's draft" in read(boris).errors
    wanted = {(round(s, 3), round(max(e, s + 0.001), 3)) for _, s, e, *_ in found}
    assert {row[1:3] for row in rows(elan, accept="a", rater="all")} == wanted
    turns = [row[1:3] for row in rows(boris, accept="a")]
    assert all(one[1] < other[0] for one, other in pairwise(turns))
    for time in np.arange(0, 10, 0.25) + 0.06:
        assert any(s < time < e for s, e in turns) == any(s < time < e for s, e in wanted)


def test_predictions_as_a_table_are_not_labels_in_silence(tmp_path):
    path = draft(tmp_path, "csv", "abc")
    assert "model's draft" in read(tmp_path).errors
    path.write_text(path.read_text() + "b,8,9,run,\n")
    result = read(tmp_path)
    assert (result.rows, result.asked) == ([*EVENTS, ("b", 8, 9, "run")], {"a", "b"})


@pytest.mark.parametrize("names", ["abc", "c"])
def test_a_video_with_no_events_is_listed(tmp_path, names):
    table = read_detections(draft(tmp_path, "json", names))
    assert list(table.itertuples(index=False)) == [row for row in FOUND if row[0] in names]
    assert table.attrs["videos"] == tuple(names)


def test_predictions_stay_text(tmp_path):
    found = [("=v", 1.0, 4.0, "=1+1", 0.9), ("=v", 2.0, 3661.5, "<b>&", 0.8), ("=v", 3.0, 5.0, "=1+1", 0.7)]  # fmt: skip
    for name in ("d.csv", "d.json", "annotations.eaf", "d.srt", "d.vtt"):
        write_predictions(found_table(found), {"=v": Path("=v.mp4")}, tmp_path / name)
    assert "'=v,1.0,4.0,'=1+1,0.9\n" in (tmp_path / "d.csv").read_text()
    for name in ("d.csv", "d.json"):
        assert list(read_detections(tmp_path / name).itertuples(index=False)) == found
    assert rows(tmp_path, accept="=v") == [row[:4] for row in found]
    assert (tmp_path / "d.srt").read_text().startswith("1\n00:00:01,000 --> 00:00:02,000\n=1+1\n\n")
    assert (
        (tmp_path / "d.vtt")
        .read_text()
        .endswith("00:00:05.000 --> 01:01:01.500\n&lt;b&gt;&amp;\n\n")
    )


@pytest.mark.parametrize("shape", [(45, 61), (1999, 301)])
def test_the_video_shows_each_event_at_its_time(tmp_path, shape):
    times = [0.5, 0.9, 1.0, 1.04, 2.96, 3.0, 5.0, 5.9]
    picture = np.zeros((*shape, 3), np.uint8)
    picture[shape[0] // 2 :] = 200, 40, 40
    path = tmp_path / "out.mp4"
    options = {"classes": CLASSES, "durations": {"a": 6}, "frames": lambda _: ((t, picture) for t in times)}  # fmt: skip
    write_predictions(found_table(FOUND[:1]), {"a": Path("a.avi")}, path, **options)
    assert re.findall(rb"moov|mdat", path.read_bytes())[0] == b"moov"
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width % 2, codec.height % 2) == (
            "h264",
            "yuv420p",
            0,
            0,
        )
        shown = {
            round(f.time, 3): f.to_ndarray(format="rgb24").astype(int) for f in container.decode()
        }
    assert list(shown) == [0, *times]

    def near(pixels, colour):
        return np.abs(pixels - colour).max(axis=-1) < 14

    run = class_colours(CLASSES)["run"]
    assert [time for time, image in shown.items() if near(image[:30], run).any()] == [
        1.0,
        1.04,
        2.96,
    ]
    assert near(shown[0][-130, 320], (200, 40, 40)) and near(shown[0][100, 320], (0, 0, 0))
    bar = np.flatnonzero(near(shown[5.9][-100:], run).sum(axis=0) > 8)
    heads = [shown[time][-60:-30].sum(axis=(0, 2))[100:].argmax() + 100 for time in (1.0, 3.0)]
    assert np.abs(bar[[0, -1]] - heads).max() <= 4
    assert not may_hold_work(path) and may_hold_work(put(tmp_path, "own.mp4", "a recording"))


@pytest.mark.parametrize("pair", [("é", "è"), ("груминг", "покойся"), ("理毛", "休息"), ("α", "β")])  # noqa: RUF001
def test_labels_in_any_script_are_told_apart(pair):
    one, other = (np.asarray(lettered(text, 16, 300)) for text in pair)
    assert one.any() and not np.array_equal(one, other)
