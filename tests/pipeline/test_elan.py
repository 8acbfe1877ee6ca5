import shutil

import pytest
from label_reading import put, read, rows

EVENTS = [("a", 0.4, 2, "run"), ("a", 5, 7.25, "7")]
EXPORTS = {
    "a.txt": "Moves\t\t00:00:00.400\t0.4\t00:00:02.000\t2.0\t00:00:01.600\t1.6\trun\n"
    "Moves\t\t00:00:05.000\t5.0\t00:00:07.250\t7.25\t00:00:02.250\t2.25\t7\n"
    "Notes\t\t00:00:00.000\t0.0\t00:00:01.000\t1.0\t00:00:01.000\t1.0\tdark, very\n",
    "files.txt": "Moves\tm1\t400\t2000\trun\ta.eaf\tC:/a.eaf\nMoves\tm1\t5000\t7250\t7\ta.eaf\tC:/a.eaf\n",
    "media.csv": '"#file:///C:/a.mp4 -- offset: 0"\n"#file:///C:/a.wav -- offset: 0"\n\n"Moves",0.4,2.0,"run"\n"Moves",5.0,7.25,"7"\n',
    "bare/a.txt": "0.4\t2.0\trun\n5.0\t7.25\t7\n",
    "headed/a.txt": "Tier\tBegin Time - ss.msec\tEnd Time - ss.msec\tAnnotation\nMoves\t0.4\t2\trun\nMoves\t5\t7.25\t7\n",
    "columns.txt": "Begin Time - hh:mm:ss.ms\tBegin Time - PAL\tDuration - hh:mm:ss.ms\tDuration - PAL\tMoves\tNotes\n\n"
    '"#a.eaf"\n00:00:00.400\t00:00:00:10\t00:00:01.600\t00:00:01:15\trun\t\n00:00:05.000\t00:00:05:00\t00:00:02.250\t00:00:02:06\t7\tdark\n',
    "repeated.txt": "Temps de départ - msec\ttemps de fin - msec\tDurée - msec\tMoves\tNotes\tFile\tFile Path\n"
    "400\t2000\t1600\trun\t\ta.eaf\t/a.eaf\n500\t900\t400\trun\tdark\ta.eaf\t/a.eaf\n"
    "5000\t6000\t1000\t7 [a2]\t\ta.eaf\t/a.eaf\n6000\t7250\t1250\t7 [a2]\tlit\ta.eaf\t/a.eaf\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_layout_of_the_text_export(tmp_path, name):
    put(tmp_path, f"annotations/{name}", EXPORTS[name])
    assert rows(tmp_path, tiers="Moves") == EVENTS
    assert ("are: Moves, Notes" in read(tmp_path).errors) == ("Notes" in EXPORTS[name])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"#file:///a.mp4 -- offset: 500"\nMoves\t0.4\t2.0\trun\n', "has an offset"),
        ("Begin Time - PAL\tEnd Time - PAL\tMoves\n00:00:00:10\t00:00:02:00\trun\n", "timecodes"),
        ("Begin Time - msec\tEnd Time - msec\tMoves\n400\t2000\trun\n", "names no video"),
        ("a,0.4,2.0,run\nb,1,2,sit\n", "no header row"),
    ],
)
def test_what_an_export_leaves_open_is_named(tmp_path, text, message):
    put(tmp_path, "annotations.txt", text)
    assert message in read(tmp_path).errors


@pytest.mark.parametrize(
    ("header", "known"), [("video,start,end,label", True), ("wo,von,bis,was", False)]
)
def test_a_spreadsheet_is_not_taken_for_an_export(tmp_path, header, known):
    put(tmp_path, "annotations/x.csv", f"Saved,2024,,\n{header}\n" + "a,0.4,2.0,run\n" * 6)
    result = read(tmp_path)
    assert (result.rows, "no header row" in result.errors) == (EVENTS[:known], not known)


def eaf(tiers, media='MEDIA_URL="file:///C:/a.mp4"'):
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{n}000"/>' for n in range(9))
    body = "".join(
        f'<TIER {tier}><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{start}" TIME_SLOT_REF2="t{end}">'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        for n, (tier, start, end, text) in enumerate(tiers)
    )
    return f"<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR {media}/></HEADER><TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"


def test_a_tier_for_each_annotator(tmp_path):
    tiers = [
        ('TIER_ID="R1" ANNOTATOR="Ann"', 1, 3, "run"),
        ('TIER_ID="R2" ANNOTATOR="Ben"', 1, 4, "run"),
    ]
    put(tmp_path, "annotations.eaf", eaf(tiers))
    assert "by Ann, Ben" in read(tmp_path).errors
    assert "by Ann, Ben" in read(tmp_path, tiers=["R1", "R2"]).errors
    assert rows(tmp_path, rater="Ben") == rows(tmp_path, tiers="R2") == [("a", 1, 4, "run")]


def test_two_cameras_and_a_tier_without_text(tmp_path):
    media = 'MEDIA_URL="file:///a%20b.mp4"/><MEDIA_DESCRIPTOR MEDIA_URL="file:///c.mp4" TIME_ORIGIN="1500"'
    put(tmp_path, "annotations.eaf", eaf([('TIER_ID="run"', 1, 3, "")], media))
    result = read(tmp_path)
    assert result.rows == [("a b", 1, 3, "run"), ("c", 2.5, 4.5, "run")]
    assert result.gaps == [("c", 0, 1.5)]


def test_elan_needs_its_tiers_named(shared, tmp_path):
    shutil.copy(shared / "tool-exports/elan.eaf", tmp_path / "annotations.eaf")
    assert "ID_1_Gesture_R1" in read(tmp_path).errors
    found = rows(tmp_path, tiers="ID_1_Gesture_R1")
    assert (len(found), found[0][1:]) == (3, (7.169, 8.225, "Head_butt"))
