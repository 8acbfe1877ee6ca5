"""Which videos, and which of their time, are trained on, scored or only predicted."""

import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from making import checked, drifting, feature_dataset, found_table, write_video

import agt
from agt.pipeline.dataset.check.summary import describe
from agt.pipeline.dataset.load import load_dataset, with_splits
from agt.pipeline.dataset.splits import assign_folds
from agt.pipeline.results.event_files import write_video_list
from agt.pipeline.settings.config import validated


def listing(folder, **columns):
    pd.read_csv(folder / "videos.csv").assign(**columns).to_csv(folder / "videos.csv", index=False)


def splits(dataset):
    return {video.name: video.split for video in dataset.videos}


def test_labels_that_stop_early_stop_the_run_until_their_end_is_stated(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    listing(folder, duration=120)
    (error,) = checked(folder).problems.errors
    assert (
        "in 6 of 6 videos the labels stop long before the end" in error and "labelled_end" in error
    )
    for end, labelled in ((32, [(0, 32)]), ("", [(0, math.inf)])):
        listing(folder, labelled_end=end)
        dataset = checked(folder)
        assert (dataset.problems.errors, dataset.videos[0].labelled) == ([], labelled)


def test_rare_actions_are_no_early_stop(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    listing(folder, duration=600)
    rows = "".join(
        f"v{n},{start},{start + 2},a\n" for n, start in enumerate((20, 90, 200, 250, 310, 500))
    )
    (folder / "annotations.csv").write_text(f"video,start,end,label\n{rows}")
    assert checked(folder).problems.errors == []


def test_a_video_may_have_several_labelled_parts_and_only_they_are_scored(tmp_path):
    folder = feature_dataset(tmp_path / "d", ["train", "test"])
    (folder / "videos.csv").write_text(
        "video,split,duration,labelled_start,labelled_end\nv0,train,32,,\nv1,test,32,0:20,\nv1,,,,10\n"
    )
    (folder / "annotations.csv").write_text(
        "video,start,end,label\nv0,1,30,a\nv1,2,6,a\nv1,25,40,a\n"
    )
    assert checked(folder).videos[1].labelled == [(0, 10), (20, math.inf)]
    found = found_table(
        [("v1", 12, 18, "a", 0.9), ("v1", 2, 6, "a", 0.5), ("v1", 25, 32, "a", 0.4)]
    )
    assert agt.score(folder, found).attrs["average_mAP"] == 1


def test_a_video_that_nothing_mentions_is_unlabelled_and_a_listed_one_is_empty(tmp_path):
    folder = feature_dataset(tmp_path / "d", config="imported: {stride: 0.5, window: 0.5}")
    for seed, name in enumerate(("listed", "marked", "new")):
        np.save(folder / f"features/{name}.npy", np.full((64, 8), seed))
    with (folder / "videos.csv").open("a") as file:
        file.write("listed,train,32\nmarked,unlabelled,32\n")
    dataset = checked(folder)
    assert dataset.problems.errors == []
    assert [splits(dataset)[name] for name in ("listed", "marked", "new")] == [
        "train",
        "unlabelled",
        "unlabelled",
    ]
    (folder / "videos.csv").unlink()
    assert {video.name for video in checked(folder).split("unlabelled")} == {
        "listed",
        "marked",
        "new",
    }


def test_a_list_of_mostly_unlabelled_videos_is_not_learned_as_empty(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    (folder / "annotations.csv").write_text("video,start,end,label\nv0,20,30,a\nv5,20,30,a\n")
    assert "4 of 6 videos have no labels" in checked(folder).problems.errors[0]


def test_labels_on_another_clock_stop_the_run(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    with (folder / "annotations.csv").open("a") as file:
        file.write("v1,40,45,a\nv1,50,55,a\n")
    (error,) = checked(folder).problems.errors
    assert "2 of the 5 labels of v1 start after it ends" in error


@pytest.mark.parametrize("column", ["group", "subject", "Animal ID"])
def test_an_animal_in_two_splits_stops_the_run(tmp_path, column):
    folder = feature_dataset(tmp_path / "d")
    listing(folder, **{column: ["m0", "m0", "m1", "m1", "m1", "m2"]})
    (error,) = checked(folder).problems.errors
    assert "more than one split" in error and " m1." in error
    assert checked(folder, split__shared_groups=True).problems.errors == []
    listing(folder, **{column: ["m0", "m0", "m1", "m1", "M1", "m2"]})
    assert "'M1' differs only by case or spacing from 'm1'" in checked(folder).problems.errors[0]


def test_a_made_split_keeps_each_animal_together_and_a_second_column_is_checked_too(tmp_path):
    folder = feature_dataset(tmp_path / "d", ["train"] * 12)
    listing(folder, split="", animal=[n % 4 for n in range(12)])
    dataset = checked(folder)
    assert len({(video.group, video.split) for video in dataset.videos}) == 4
    assert dataset.problems.errors == []
    listing(folder, group=[n // 4 for n in range(12)])
    assert "animal 0, 1, 2, 3" in checked(folder).problems.errors[0]


def test_the_same_file_in_two_splits_stops_the_run(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    shutil.copy(folder / "features/v0.npy", folder / "features/v1.npy")
    assert checked(folder).problems.errors == []
    shutil.copy(folder / "features/v0.npy", folder / "features/v5.npy")
    (error,) = checked(folder).problems.errors
    assert "v5.npy: it is for test, and the same as" in error


def test_moving_the_files_or_adding_a_namesake_changes_no_made_split(tmp_path):
    folder, pins = feature_dataset(tmp_path / "d", ["train"] * 24), tmp_path / "pins.json"
    (folder / "videos.csv").unlink()
    before = splits(load_dataset(folder, validated(), pins))
    (folder / "features").rename(folder / "all")
    (folder / "features").mkdir()
    (folder / "all").rename(folder / "features/all")
    assert splits(load_dataset(folder, validated(), pins)) == before
    labels = pd.read_csv(folder / "annotations.csv")
    shutil.copytree(folder / "features/all", folder / "features/more")
    both = [labels.assign(video=f"{top}/" + labels["video"]) for top in ("all", "more")]
    pd.concat(both).to_csv(folder / "annotations.csv", index=False)
    after = splits(load_dataset(folder, validated(), pins))
    assert {name: after[f"all/{name}"] for name in before} == before


def test_many_missing_videos_are_one_message_with_the_way_on(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    with (folder / "annotations.csv").open("a") as file:
        file.writelines(f"gone{n},1,2,a\n" for n in range(100))
    (error,) = checked(folder).problems.errors
    assert "100 videos are named but absent" in error and "missing: exclude" in error
    dataset = checked(folder, split__missing="exclude")
    assert (dataset.problems.errors, len(dataset.labels)) == ([], 18)


def test_activitynet_matches_prefixes_and_counts_a_missing_video_as_missed(tmp_path):
    folder = tmp_path / "activitynet"
    (folder / "features").mkdir(parents=True)
    subsets = {"A": "training", "B": "validation", "lost": "validation", "gone": "training"}
    entry = {"duration": 10, "annotations": [{"label": "x", "segment": [2, 8]}]}
    database = {name: entry | {"subset": subset} for name, subset in subsets.items()}
    (folder / "annotations.json").write_text(json.dumps({"database": database}))
    for value, name in enumerate("AB"):
        np.save(folder / f"features/v_{name}.npy", np.full((10, 2), value))
    dataset = checked(folder)
    assert dataset.problems.errors == []
    assert splits(dataset) == {"v_A": "train", "v_B": "test", "lost": "test"}
    assert agt.score(folder, found_table([("v_B", 2, 8, "x", 1)])).attrs["average_mAP"] == 0.5


def test_folds_hold_whole_groups_and_are_even():
    groups = {f"v{n}": f"g{n % 7}" for n in range(21)}
    folds = assign_folds(groups, 3)
    assert sorted(map(len, folds)) == [6, 6, 9] and set().union(*folds) == set(groups)
    assert sum(len({groups[video] for video in fold}) for fold in folds) == 7
    assert len(assign_folds(groups, "group")) == 7


def test_the_check_names_a_rate_for_actions_that_are_briefer_than_the_rows(tmp_path):
    for seed, name in enumerate("ab"):
        write_video(tmp_path / f"videos/{name}.mp4", drifting(90, seed=seed), fps=30)
    (tmp_path / "annotations.csv").write_text("video,start,end,label\na,2,2.5,peck\nb,2,2.5,peck\n")
    assert "Set features.fps to 16;" in describe(checked(tmp_path), validated())
    assert "features.fps" not in describe(checked(tmp_path), validated({"features.fps": 16}))


def test_a_second_rater_is_scored_where_both_labelled(tmp_path):
    (tmp_path / "anna.csv").write_text("video,start,end,label\na,0,10,x\nb,0,10,x\n")
    (tmp_path / "ben.csv").write_text("video,start,end,label\na,0,5,x\n")
    scores = agt.score(tmp_path / "anna.csv", tmp_path / "ben.csv").attrs
    assert (scores["videos"], scores["frames"]["time_error"]) == (1, 0.5)


def test_every_labs_folder_is_read_rightly_or_stops_with_its_cause(shared):
    stops = {"norpix-seq": "Norpix .seq is not read", "several-raters": "by rater1, rater2, rater3"}
    folders = sorted((shared / "lab-files").glob("*/"))
    for folder in folders:
        dataset = checked(folder)
        said = "\n".join(dataset.problems.errors + dataset.problems.unreadable)
        assert stops[folder.name] in said if folder.name in stops else not said, folder.name
        if folder.name == "several-raters":
            dataset = checked(folder, labels__rater="rater1")
        columns = ["video", "start", "end", "label"]
        tables = dataset.labels[columns], pd.read_csv(folder / "expected.csv")[columns]
        read, wanted = (table.sort_values(columns, ignore_index=True) for table in tables)
        pd.testing.assert_frame_equal(read, wanted, check_dtype=False, atol=2e-3, obj=folder.name)
    assert len(folders) == 15


def test_a_labelled_end_in_frames_stops_the_run(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    listing(folder, **{"Annotated until": 525})
    assert "labelled_end is far past the end" in checked(folder).problems.errors[0]


def two_videos(folder, listed, ending="mp4", labels="a,0.5,1.9,x\nb,0.5,1.9,x\n"):
    for seed, name in enumerate(("a", "day1/b", "fixed")):
        write_video(folder / f"videos/{name}.{ending}", drifting(20, seed=seed))
    (folder / "videos.csv").write_text(listed)
    (folder / "annotations.csv").write_text(f"video,start,end,label\n{labels}")
    return checked(folder)


def test_the_file_column_is_followed_or_contradicted_but_never_ignored(tmp_path):
    dataset = two_videos(
        tmp_path, "video,file,split,crop\na,fixed.mp4,train,NA\nb,raw/x.avi,test,\n"
    )
    assert [video.file.name for video in dataset.videos] == ["fixed.mp4", "b.mp4"]
    assert dataset.problems.errors == []
    dataset = two_videos(tmp_path, "video,file,split\na,,train\nb,day2/b.mp4,test\n")
    assert "there is no video 'day2/b.mp4'" in dataset.problems.errors[0]


def test_crops_of_one_file_that_mostly_overlap_are_a_leak(tmp_path):
    rows = "video,file,split,crop\nl,a,train,0 0 24 48\nr,a,test,{} 0 24 48\n"
    labels = "l,0.5,1.9,x\nr,0.5,1.9,x\n"
    assert two_videos(tmp_path, rows.format(22), labels=labels).problems.errors == []
    assert "the same as" in two_videos(tmp_path, rows.format(2), labels=labels).problems.errors[0]


def test_labels_are_checked_against_a_transport_streams_length(tmp_path):
    labels = "a,30,40,x\na,50,55,x\nb,30,40,x\n"
    dataset = two_videos(tmp_path, "video,split\na,train\nb,test\n", "ts", labels)
    assert dataset.videos[0].duration == pytest.approx(2, abs=0.01)
    assert "look like frames" in dataset.problems.errors[0]


def test_stray_files_that_cannot_be_used_are_in_nobodys_way(tmp_path):
    folder = feature_dataset(tmp_path / "d")
    np.save(folder / "features/spare.npy", np.ones((9, 8)))
    dataset = checked(folder)
    assert (len(dataset.videos), dataset.problems.errors) == (6, [])
    assert "spare: its duration is unknown" in str(dataset.problems)
    for number in range(2):
        (tmp_path / "videos/screenshots").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"videos/screenshots/shot{number}.png").touch()
    dataset = two_videos(tmp_path, "video,split\na,train\nb,test\n")
    assert (len(dataset.videos), dataset.problems.unreadable) == (3, [])


def test_corrected_drafts_are_never_drawn_into_a_made_test_split(tmp_path):
    folder = feature_dataset(tmp_path / "d", ["train"] * 20)
    (folder / "videos.csv").unlink()
    dataset = load_dataset(folder, validated())
    tested = [video.name for video in dataset.split("test")]
    for video in dataset.videos:
        video.split, video.corrected = None, video.name == tested[0]
    assert [
        video.name for video in with_splits(dataset, validated(), None).split("test")
    ] == tested[1:]


def test_unfinished_predictions_and_bare_candidates_are_not_taken_for_events(tmp_path):
    folder, path = feature_dataset(tmp_path / "d"), tmp_path / "out.csv"
    found = found_table([("v4", 2, 7, "a", 0.9), ("v4", 2, 8, "a", 0.1)])
    found.to_csv(path, index=False)
    with pytest.raises(agt.UserError, match="every candidate"):
        agt.summarise(path)
    write_video_list(path, found, {"v4": 32}, "ab", undone={"v5": "not done"})
    with pytest.raises(agt.UserError, match="unfinished: it lacks v5"):
        agt.score(folder, path)


def test_a_class_that_the_detections_spell_otherwise_is_not_scored_as_missed(tmp_path):
    found = found_table([("v4", 2, 7, "a", 0.9), ("v4", 12, 17, "B", 0.9)])
    with pytest.raises(agt.UserError, match="write 'B' for the labels' 'b'"):
        agt.score(feature_dataset(tmp_path / "d"), found)
