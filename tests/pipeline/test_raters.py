import pytest
from label_reading import INF, finder, put, read, rows

from agt.pipeline.dataset.labelling.second_rater import read_second_rater
from agt.pipeline.dataset.readers.detections import holds_scores
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.settings.config import validated
from agt.pipeline.settings.labels import Labels

HEAD = "video,start,end,label"
TWO = (
    "a,1,3,run,Ann\na,5,7,sit,Ann\nb,1,2,run,ann\na,1.2,3,run,Ben\na,5,6.5,sit,Ben\nc,4,5,sit,Ben\n"
)
ANNS = [("a", 1, 3, "run"), ("a", 5, 7, "sit"), ("b", 1, 2, "run")]
BENS = [("a", 1.2, 3, "run"), ("a", 5, 6.5, "sit")]


@pytest.mark.parametrize("heading", ["rater", "Observer ID", "coded_by", "Annotator", "Initials"])
def test_raters_of_one_video_are_listed_and_one_is_chosen(tmp_path, heading):
    put(tmp_path, "annotations.csv", f"{HEAD},{heading}\n{TWO}")
    assert "a: labelled more than once, by Ann, Ben" in read(tmp_path).errors
    result = read(tmp_path, rater="ann")
    assert (result.rows, result.gaps, result.errors) == (ANNS, [("c", 0, INF)], "")
    assert rows(tmp_path, rater=["Ben", "Ann"]) == [*BENS, ANNS[2], ("c", 4, 5, "sit")]
    assert len(rows(tmp_path, rater="all")) == 6
    assert "'Anne'. There are: Ann, Ben" in read(tmp_path, rater="Anne").errors


def test_raters_under_an_unknown_heading_show_by_their_doubled_events(tmp_path):
    put(tmp_path, "annotations.csv", f"{HEAD},wer\n{TWO}")
    assert "row 5: it is nearly the same event as" in read(tmp_path).errors


@pytest.mark.parametrize(
    "text",
    [
        "a,1,3,run,Ann\nb,1,3,run,Ben\n",
        "a,1,3,run,Ann\na,1,3,sit,Ben\n",
        "a,1,3,run,Ann\na,2,4,sit,\n",
        "".join(f"a,{n},{n}.5,run,{'Ann' if n < 3 else 'Ben'}\n" for n in range(6)),
    ],
    ids=["videos", "classes", "named once", "stretches"],
)
def test_raters_who_share_out_the_work_need_no_setting(tmp_path, text):
    put(tmp_path, "annotations.csv", f"{HEAD},rater\n{text}")
    assert len(rows(tmp_path)) == text.count("\n")


def test_raters_who_disagree_wholly_are_still_two(tmp_path):
    put(tmp_path, "annotations.csv", f"{HEAD},rater\na,1,3,run,Ann\na,7,9,run,Ben\n")
    assert "by Ann, Ben" in read(tmp_path).errors


def test_one_video_in_two_files(tmp_path):
    put(tmp_path, "annotations.csv", f"{HEAD}\nb,1,2,run\n")
    put(tmp_path, "annotations/ann/a.csv", "start,end,label\n1,3,run\n5,7,sit\n")
    assert rows(tmp_path) == ANNS
    put(tmp_path, "annotations/ben/a.csv", "start,end,label\n1.2,3,run\n5,6.5,sit\n")
    assert "`labels: {rater: 'ann'}`" in read(tmp_path).errors
    assert rows(tmp_path, rater="ben") == [*BENS, ANNS[2]]


def test_subjects(tmp_path):
    text = "a,1,3,run,m1\na,0,9,light,\nb,2,4,run,m2\n"
    put(tmp_path, "annotations.csv", f"{HEAD},animal\n{text}")
    assert len(rows(tmp_path)) == 3
    put(tmp_path, "annotations.csv", f"{HEAD},animal\n{text}a,1,3,run,m2\n")
    assert "a: labelled for several subjects (m1, m2)" in read(tmp_path).errors
    result = read(tmp_path, subject="m1")
    assert (result.rows, result.gaps) == (
        [("a", 0, 9, "light"), ("a", 1, 3, "run")],
        [("b", 0, INF)],
    )
    assert len(rows(tmp_path, subject="all")) == 4
    assert "There are: m1, m2" in read(tmp_path, subject="m3").errors


def test_classes_are_merged_and_dropped(tmp_path):
    text = "a,1,3,walk\na,3,5,run.fast\na,4,4.5,walk\na,5,6,7\na,8,9,walk\nb,1,2,7\n"
    put(tmp_path, "annotations.csv", f"{HEAD}\n{text}")
    rename = {"walk": "move", "run.fast": "move", 7: None}
    result = read(tmp_path, rename=rename)
    assert (result.rows, result.asked) == ([("a", 1, 5, "move"), ("a", 8, 9, "move")], {"a", "b"})
    assert "no label is 'wlak'" in read(tmp_path, rename={"wlak": "move"}).errors
    settings = validated({"labels.rename": rename})
    assert validated(settings.plain()) == settings


def test_the_second_rater_is_the_other_one(tmp_path):
    path = put(tmp_path, "annotations.csv", f"{HEAD},rater\n{TWO}")
    first = read(tmp_path, rater=["Ann", "Ben"]).found
    found = read_second_rater(
        path, first, finder(), Labels(rater=["Ann", "Ben"]), Problems(), "Ben"
    )
    assert found.videos == {"a"}  # c is Ben's on both sides
    first, problems = read(tmp_path, rater="Ann").found, Problems()
    found = read_second_rater(tmp_path, first, finder(), Labels(rater="Ann"), problems)
    assert [tuple(row) for row in found.detections.to_numpy()][:2] == BENS
    assert (found.videos, problems.errors) == ({"a"}, [])
    put(tmp_path, "annotations.csv", f"{HEAD},rater\n{TWO}a,1,2,run,Cy\n")
    read_second_rater(path, first, finder(), Labels(rater="Ann"), problems)
    assert "by Ben, Cy" in str(problems) and "--rater" in str(problems)
    with pytest.raises(UserError, match="There are: Ann, Ben, Cy"):
        read_second_rater(path, first, finder(), Labels(rater="Ann"), Problems(), "Di")


@pytest.mark.parametrize(
    ("name", "text", "scores"),
    [
        ("a.csv", f"{HEAD},score\na,1,2,run,0.5", True),
        ("a.csv", "file;onset;offset;behaviour;confidence\n", True),
        ("a.txt", "video_test_1 1.0 2.0 7 0.5\n", True),
        ("a.json", '{"results": {"a": []}}', True),
        ("a.csv", f"{HEAD}\na,1,2,run", False),
        ("a.txt", "Moves\t1.0\t2.0\t1.0\trun\n", False),
        ("a.json", '{"database": {"a": {"annotations": []}}}', False),
        ("a.boris", "{}", False),
    ],
)
def test_detections_are_told_from_labels(tmp_path, name, text, scores):
    assert holds_scores(put(tmp_path, name, text)) == scores
