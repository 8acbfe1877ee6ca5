"""Modes, `precision: auto`, finding models on the hub, and the estimate of time."""

import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
import torch
from making import drifting, write_video
from small_models import SIZE, saved_model

import agt
from agt.extract import videos
from agt.extract.runtimes import choice
from agt.extract.runtimes.audit import Audited
from agt.extract.runtimes.drawn import drawn_pictures
from agt.extract.runtimes.openvino import cpu
from agt.extract.runtimes.torch_network import TorchNetwork
from agt.pipeline.features import cost
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.features.store import ShardStore
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.config import validated
from agt.pipeline.settings.features import Features


def recipes_of(**features):
    return feature_recipes(validated({"features": features}).features)


def test_other_settings_override_a_mode():
    def summary(**features):
        return [(one.backbone, one.size, one.precision) for one in recipes_of(**features)]

    assert summary(mode="fast") == [("dinov2", 168, "int8"), ("motion", 128, "float32")]
    assert summary(mode="fast", size=112, precision="auto")[0] == ("dinov2", 112, "auto")
    assert summary(mode="accurate", backbone="vjepa2") == [("vjepa2", 160, "int8")]
    assert recipes_of(mode="accurate")[:2] == recipes_of(mode="fast")
    paper = validated({"preset": "thumos14", "recipe": "paper", "features.mode": "fast"})
    assert paper.features == Features(mode="fast")
    features = Features(mode="accurate", precision="float32")
    assert Features(**features.plain()) == features
    for wrong in ({"mode": "quick"}, {"mode": "fast", "continuous": True}, {"backbone": "hf:"}):
        with pytest.raises(agt.UserError, match="features"):
            recipes_of(**wrong)


def test_the_keys_of_release_0_1_still_hold():
    int8 = recipes_of(weights="imagenet", precision="int8")
    assert [one.key for one in int8] == ["100033dfb37d4b28", "8405af38776f9aa3"]
    auto, exact, narrow = (recipes_of(precision=p)[0] for p in ("auto", "float32", "bfloat16"))
    assert recipes_of()[0] == auto != exact
    assert auto.key == exact.key != narrow.key


class Fixed:
    """A network whose every row is at one angle to the first axis."""

    recipe, context, section_rows = feature_recipes(Features())[0], range(8), 16

    def __init__(self, cosine):
        self.cosine, self.computed = cosine, 0

    def rows(self, frames):
        self.computed += (count := len(frames) // 4 - 1)
        return np.tile([self.cosine, np.sqrt(1 - self.cosine**2)], (count, 1))


@pytest.mark.parametrize("bad", [0.9999, np.nan])
def test_narrow_arithmetic_is_used_until_it_is_seen_to_disagree(bad):
    narrow, exact, frames = Fixed(0.99997), Fixed(1), [None] * 68
    network = Audited(narrow, exact)
    assert {network.rows(frames)[0, 0] for _ in range(64)} == {0.99997}
    assert 0 < exact.computed < 0.01 * narrow.computed
    narrow.cosine = bad
    assert network.rows(frames)[0, 0] == 1
    narrow.cosine = 0.99997
    assert network.rows(frames)[0, 0] == 1
    assert Audited(Fixed(bad), Fixed(1)).rows(frames)[0, 0] == 1


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_auto_asks_the_processor_and_records_what_it_used(monkeypatch, has_bfloat16):
    monkeypatch.setattr(choice, "has_bfloat16", lambda: has_bfloat16)
    network = choice.network_for(recipes_of(weights="imagenet", size=32)[0], 1, "cpu")
    assert isinstance(network, Audited) == has_bfloat16
    assert network.recipe.precision == ("auto" if has_bfloat16 else "float32")
    assert network.rows(drifting(12, 32)).shape == (2, 2048)


def test_an_i3d_in_int8_is_refused_where_it_would_be_wrong(monkeypatch):
    assert cv2.getHardwareFeatureName(cpu.AVX2) == "AVX2"
    monkeypatch.setattr(cv2, "checkHardwareSupport", lambda _: False)
    monkeypatch.setattr(cpu.platform, "machine", lambda: "x86_64")
    with pytest.raises(agt.UserError, match="AVX2"):
        choice.network_for(recipes_of(precision="int8")[0], 1, "cpu")


GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.mark.parametrize("device", ["cpu", *(name for name, there in GPUS.items() if there)])
@pytest.mark.parametrize("kind", ["dinov2", "vjepa2"])
def test_the_batches_for_a_gpu_agree_with_float32(tmp_path, kind, device):
    saved_model(kind, tmp_path)
    recipe = replace(recipes_of(backbone=kind, size=SIZE)[0], weights_path=str(tmp_path))
    pictures = list(drawn_pictures(28, SIZE))
    exact = torch.tensor(TorchNetwork(recipe, "cpu").rows(pictures))
    for precision, least in (("auto", 0.9999), ("int8", 0.9999), ("bfloat16", 0.999)):
        rows = choice.gpu_network(replace(recipe, precision=precision), device).rows(pictures)
        assert torch.cosine_similarity(torch.tensor(rows), exact).min() > least
        assert np.abs(rows - exact.numpy()).max() > 1e-5  # so it was not float32


@pytest.mark.parametrize("seconds", [1, 5, 6])  # 1, 9 and 11 rows, in clips of 4
def test_shards_of_clips_are_checked_and_kept_when_the_code_changes(tmp_path, monkeypatch, seconds):
    saved_model("vjepa2", tmp_path)
    recipe = replace(recipes_of(backbone="vjepa2", size=SIZE)[0], weights_path=str(tmp_path))
    monkeypatch.setattr(videos, "network_for", lambda recipe, *_: TorchNetwork(recipe, "cpu"))
    path = write_video(tmp_path / "v.mp4", drifting(10 * seconds))
    content = Fingerprint(FileFacts(), path)

    def shard(code, recipe):
        store = ShardStore.of_dataset(tmp_path / "store", "rgb", "key", code)
        videos.extract_videos({VideoFile("v", path): content}, {store: recipe}, 1, "cpu")
        return store.find(content)

    first = shard("one", recipe)
    assert shard("two", recipe) == first
    assert shard("three", replace(recipe, size=48)) != first


def test_shards_of_auto_and_float32_share_a_folder(tmp_path):
    features = {"weights": "imagenet", "size": 32, "streams": "rgb"}
    video = write_video(tmp_path / "v.mp4", drifting(9))
    made = [
        agt.extract(video, tmp_path / "out", {"features": features | {"precision": precision}})
        for precision in ("float32", "auto")
    ]
    assert made[0]["path"][0] == made[1]["path"][0]


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


ASKING = """
import agt
from agt.pipeline.features.hub import pinned, weights_folder
for ask, model in (pinned, "some/model"), (weights_folder, "facebook/dinov2-small@" + 40 * "0"):
    try:
        ask(model)
    except agt.UserError as error:
        print(error)
"""


def test_a_hub_that_refuses_gives_a_plain_message(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
        own |= {"HF_HUB_CACHE": str(tmp_path), "HF_HOME": str(tmp_path)}
        said = subprocess.check_output([sys.executable, "-P", "-c", ASKING], env=os.environ | own)
        server.shutdown()
    assert [line.split(" could not be downloaded")[0] for line in said.decode().splitlines()] == [
        "some/model",
        "facebook/dinov2-small",
    ]


def test_a_name_on_the_hub_is_pinned_to_its_commit():
    pinned = recipes_of(backbone="dinov2")[0].weights
    (recipe,) = recipes_of(backbone=f"hf:{pinned}")
    assert (recipe.weights, recipe.size, recipe.entry.width) == (pinned, 224, 768)
    unpinned = recipes_of(backbone="hf:facebook/dinov2-small")[0].weights
    assert re.fullmatch("facebook/dinov2-small@[0-9a-f]{40}", unpinned)


def test_the_estimate_follows_the_machine(tmp_path, monkeypatch):
    hours = [(VideoFile("v", write_video(tmp_path / "v.mp4", drifting(12))), 36000, 10)]

    def estimate():
        said = cost.extraction_cost(hours, Features())
        own, *modes = map(float, re.findall(r"(?:about|i3d|fast|accurate) (\d+(?:\.\d+)?)", said))
        assert own == modes[0] > modes[1] < modes[2]
        return own

    estimate()
    times = dict.fromkeys(["float32", "bfloat16", "int8"], cost.LAYER_SECONDS)
    monkeypatch.setattr(cost, "layer_seconds", times.get)
    monkeypatch.setattr(cost, "frame_seconds", lambda _: (0, 0))
    row = 2 * recipes_of()[0].entry.seconds + cost.FLOW_SECONDS["dis"]
    assert (plain := estimate()) == pytest.approx(10 * 7.5 / 4 * row, rel=0.03)
    times["bfloat16"] /= 2
    assert 0.5 * plain < estimate() < 0.7 * plain
    monkeypatch.setattr(cost, "frame_seconds", lambda _: (1, 0))
    assert estimate() > 100
