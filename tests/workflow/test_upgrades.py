"""Features outlive changes to the code, the libraries and the videos' names, but not to values.

format-1/folder.tar.xz is a working folder as release 0.1 left it, with PyAV 18 and OpenCV 5. Of its three drawn
videos, `interlaced` is, and `a` is large enough to have been known by samples of its bytes.
"""

import os
import shutil
import struct
import tarfile
from pathlib import Path

import cv2
import pandas as pd
import pytest
from making import agt, copy_code, edit

import agt as api
from agt.pipeline.digests import sampled_digest
from agt.pipeline.files import read_json

RELEASE = Path(__file__).parents[1] / "format-1/folder.tar.xz"
EVERY = {(video, stream) for video in ("a", "b", "interlaced") for stream in ("rgb", "flow")}


def shards(root):
    return {path: path.read_bytes() for path in root.glob("results/lab/features/*/*.parquet")}


def extracted(root, target="features.json"):
    """Run with the folder's own copy of the code, and return the (video, stream) pairs it made."""
    before = shards(root)
    agt("run", f"results/lab/{target}", cwd=root, env={"PYTHONPATH": str(root / "code")})
    after = shards(root)
    old = {
        path
        for path in before
        if path.parent.name.endswith(("03a91f838d431ca0", "c2669f247fafcba8"))
    }
    assert all(after.get(path) == before[path] for path in old), "release 0.1 could still use them"
    return {
        (p.name.split("-")[0], p.parent.name.split("-")[0]) for p in after.keys() - before.keys()
    }


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    root = tmp_path_factory.mktemp("release")
    with tarfile.open(RELEASE) as archive:
        archive.extractall(root, filter="data")
    shutil.copy(root / "results/lab/model.pt", root / "old.pt")
    copy_code(root / "code")
    return root, extracted(root, "map.json")


@pytest.fixture
def folder(upgraded, tmp_path):
    return shutil.copytree(upgraded[0], tmp_path / "copy")


def test_the_new_pyav_changes_only_the_interlaced_video(upgraded):
    changed = {("interlaced", "rgb"), ("interlaced", "flow")}
    if cv2.__version__.startswith("4.10."):  # the lower bound, whose flow is not OpenCV 5's
        changed |= {("a", "flow"), ("b", "flow")}
    assert upgraded[1] == changed


def test_the_releases_model_predicts_as_it_did(upgraded):
    root = upgraded[0]
    found = api.predict(root / "old.pt", root / "data/lab/videos/b.mp4", candidates=True)
    pd.testing.assert_frame_equal(found, pd.read_csv(root / "predicted.csv"), atol=2e-3)
    assert len(found) == 3


def test_harmless_edits_a_new_field_and_a_new_name_cost_nothing(folder):
    code = folder / "code/agt"
    for path in (code / "extract").rglob("*.py"):
        path.write_text(path.read_text() + "\n_UNUSED = 1\n")
    edit(
        code / "pipeline/features/recipe.py",
        "    calibration:",
        "    new: int = 0\n    calibration:",
    )
    assert extracted(folder, "model.pt") == set()
    assert (
        not (folder / "results/lab/logs/train.log").stat().st_mtime
        > (code / "extract/videos.py").stat().st_mtime
    )
    (folder / "data/lab/videos/a.mp4").rename(folder / "data/lab/videos/renamed.mp4")
    for table in ("videos.csv", "annotations.csv"):
        edit(folder / "data/lab" / table, "\na,", "\nrenamed,")
    assert extracted(folder) == set()
    rgb = folder / read_json(folder / "results/lab/features.json")["rgb"]
    assert pd.read_parquet(rgb)["video"].value_counts().to_dict() == dict.fromkeys(
        ("renamed", "b", "interlaced"), 5
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "made"),
    [
        ("video/resize.py", "Interpolation.BILINEAR", "Interpolation.BICUBIC", EVERY),
        (
            "video/flow.py",
            "REFERENCE_SIZE = 224",
            "REFERENCE_SIZE = 200",
            {one for one in EVERY if "flow" in one},
        ),
        # This touches only each video's last row.
        ("chunks.py", "last = self.held[-1:]", "last = self.held[:1]", EVERY),
    ],
)
def test_a_change_in_the_values_extracts_what_it_touches(folder, file, old, new, made):
    edit(folder / "code/agt/extract" / file, old, new)
    assert extracted(folder) == made


def test_a_copy_that_differs_only_in_its_rotation_is_extracted_again(folder):
    path = folder / "data/lab/videos/a.mp4"
    content, status = bytearray(path.read_bytes()), path.stat()
    quick = sampled_digest(path)  # which misses this video's header, as it may any long one's
    matrix = content.index(b"tkhd") + 44
    for place in (matrix, matrix + 16):
        struct.pack_into(">i", content, place, -0x10000)
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert sampled_digest(path) == quick
    assert extracted(folder) == {("a", "rgb"), ("a", "flow")}
