"""The backbones other than I3D, against the plain modules of the transformers library."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from making import drifting, write_video
from safetensors.torch import load_file, save_file
from small_models import SIZE, saved_model
from transformers import AutoModel

import agt
from agt.extract.backbones.load import load_backbone
from agt.extract.chunks import Cutter
from agt.extract.runtimes import choice
from agt.extract.runtimes.drawn import drawn_pictures
from agt.extract.runtimes.openvino import clip_network, preparation
from agt.extract.runtimes.openvino.clip_network import ClipNetwork
from agt.extract.runtimes.torch_network import TorchNetwork
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import sampled
from agt.pipeline.features.recipe import feature_recipes, source_names
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Features
from agt.train.backbone_files import packed, unpacked

MEAN, STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
PICTURES = list(drawn_pictures(27, SIZE))  # six rows, so that V-JEPA's last clip is short


@pytest.fixture(autouse=True)
def convert_in_this_process(monkeypatch):
    """It has imported torch and transformers already."""
    monkeypatch.setattr(preparation, "_apart", lambda function, *given: function(*given))


def recipe_of(**features):
    return feature_recipes(Features(**features))[0]


def all_rows(network, frames=PICTURES):
    cutter = Cutter(network.context, 4, network.recipe.entry.chunk)
    sections = [section for frame in frames for section in cutter.add(frame)]
    return np.concatenate([network.rows(one) for one in [*sections, *cutter.finish()]])


def least_cosine(a, b):
    return float(torch.cosine_similarity(torch.tensor(a), torch.tensor(np.array(b))).min())


def scaled(pictures, numbers):
    """(frames, 3, size, size), with the last picture standing for any after it."""
    chosen = np.stack([pictures[min(number, len(pictures) - 1)] for number in numbers])
    return ((torch.tensor(chosen) / 255 - MEAN) / STD).permute(0, 3, 1, 2)


def weighted(tokens, frames):
    """The mean of a square of tokens, each weighted by the change in its patch."""
    change, side = frames.diff(dim=0).abs().mean((0, 1)).numpy(), round(len(tokens) ** 0.5)
    weights = change.reshape(side, len(change) // side, side, -1).mean((1, 3)).ravel() + 0.002
    return np.average(tokens, 0, weights)


def plain_dinov2(model, pictures, row):
    frames = scaled(pictures, range(4 * row + 2, 4 * row + 7))
    states = model(frames[2:3], output_hidden_states=True).hidden_states
    early, late = (model.layernorm(states[layer])[0, 1:].numpy() for layer in (6, 9))
    return np.r_[weighted(early, frames), weighted(late, frames), late.mean(0)]


def assert_every_runtime_gives(recipe, wanted, int8=True):
    assert np.abs(wanted[0] - wanted[1]).max() > 0.01
    for network in (ClipNetwork(recipe, 1), TorchNetwork(recipe, "cpu")):
        np.testing.assert_allclose(all_rows(network), wanted, atol=2e-4)
    if int8:
        rough = all_rows(ClipNetwork(replace(recipe, precision="int8"), 1))
        assert 0.995 < least_cosine(rough, wanted) < 1 - 1e-6


def test_dinov2_equals_the_plain_module(tmp_path):
    model, _ = saved_model("dinov2", tmp_path)
    recipe = replace(recipe_of(backbone="dinov2", size=SIZE), weights_path=str(tmp_path))
    wanted = [plain_dinov2(model, PICTURES, row) for row in range(6)]
    assert_every_runtime_gives(recipe, wanted, int8=False)  # which the real weights have, below


def test_vjepa2_equals_the_plain_module(tmp_path):
    saved_model("vjepa2", tmp_path)
    model = AutoModel.from_pretrained(tmp_path, crop_size=SIZE).requires_grad_(False)
    clips = torch.stack([scaled(PICTURES, range(first, first + 16, 2)) for first in (3, 19)])
    tokens = model.get_vision_features(clips).reshape(8, 4, -1).numpy()
    pairs = clips.reshape(8, 2, 3, SIZE, SIZE)
    wanted = [3 * weighted(tokens[row], pairs[row]) for row in range(6)]
    recipe = replace(recipe_of(backbone="vjepa2", size=SIZE), weights_path=str(tmp_path))
    assert_every_runtime_gives(recipe, wanted)


@pytest.mark.parametrize(
    ("kind", "frames"),
    [("vit", 1), ("clip", 1), ("videomae", 16), ("timesformer", 8), ("vivit", 4), ("vjepa2", 8)],
)
def test_hf_models_equal_the_plain_module_after_its_own_processor(tmp_path, kind, frames):
    model, processor = saved_model(kind, tmp_path)
    model, padded = getattr(model, "vision_model", model.base_model), PICTURES + PICTURES[-1:] * 9
    if kind == "vjepa2":
        model = AutoModel.from_pretrained(tmp_path, crop_size=SIZE).requires_grad_(False)
    wanted = []
    for first in range(0, 32 - (8 if frames == 1 else frames), 4):
        given = padded[first + 4] if frames == 1 else padded[first : first + frames]
        tokens = (
            model(**processor(given, do_resize=False, return_tensors="pt"))
            .last_hidden_state[0]
            .numpy()
        )
        wanted.append(np.r_[tokens[0], tokens[1:].mean(0)] if frames == 1 else tokens.mean(0))
    recipe = recipe_of(backbone=f"hf:{tmp_path}")
    assert (recipe.size, recipe.entry.width) == (SIZE, len(wanted[0]))
    assert_every_runtime_gives(recipe, wanted, int8=kind in ("vit", "timesformer"))


def test_the_fast_mode_on_the_real_dinov2(tmp_path):
    video = write_video(tmp_path / "v.mp4", list(drawn_pictures(30, 192)))
    made = agt.extract(video, tmp_path / "out", {"features.mode": "fast", "compute.device": "cpu"})
    assert list(made["stream"]) == ["dinov2-rgb", "motion-flow"]
    recipe = recipe_of(mode="fast")
    with sampled(VideoFile("v", video), recipe) as samples:
        pictures = [sample.picture for sample in samples]
    name, revision = recipe.weights.split("@")
    model = AutoModel.from_pretrained(name, revision=revision).requires_grad_(False)
    wanted = [plain_dinov2(model, pictures, row) for row in range(5)]
    rows = [np.stack(agt.read_features(path)["feature"]) for path in made["path"]]
    assert 0.995 < least_cosine(rows[0], wanted) < 1 - 1e-6
    assert [one.shape[1] for one in rows] == [
        one.entry.width for one in feature_recipes(Features(mode="fast"))
    ]


def test_motion_tells_direction_and_place():
    recipe = recipe_of(backbone="motion")
    network, moving = ClipNetwork(recipe, 1), drifting(9, 128)

    def row(pictures):
        pictures = [np.ascontiguousarray(picture) for picture in pictures]
        fields = [optical_flow(*pictures[at : at + 2], "dis", True) for at in range(8)]
        rows = network.rows(fields)
        np.testing.assert_allclose(rows, TorchNetwork(recipe, "cpu").rows(fields), atol=1e-3)
        return rows[0]

    # The first values are the logarithms of four times the motion right, left, down and up.
    speed = np.log1p(4 * 2 * 224 / 128)
    np.testing.assert_allclose(row(moving)[:4], [speed, 0, 0, 0], atol=0.1)
    np.testing.assert_allclose(row(moving[::-1])[:4], [0, speed, 0, 0], atol=0.1)
    falling = [picture.swapaxes(0, 1) for picture in moving]
    np.testing.assert_allclose(row(falling)[:4], [0, 0, speed, 0], atol=0.1)
    corner = [moving[0].copy() for _ in moving]
    for still, picture in zip(corner, moving, strict=True):
        still[:48, 80:] = picture[:48, 80:]
    assert row(corner)[5:9].argmax() == 1  # rightwards, in the quarters: the top right one
    assert not row(moving[:1] * 9)[:165].any()


@pytest.mark.parametrize("step", [(torch.export, "export"), (clip_network, "compiled")])
def test_a_model_that_openvino_cannot_run_goes_through_torch(tmp_path, monkeypatch, caplog, step):
    def fail(*_):
        raise RuntimeError("unknown operation")

    saved_model("vit", tmp_path)
    recipe = replace(recipe_of(backbone=f"hf:{tmp_path}"), weights=step[1])
    monkeypatch.setattr(*step, fail)
    assert isinstance(choice.network_for(recipe, 1, "cpu"), TorchNetwork)
    assert "unknown operation" in caplog.text


def test_a_folder_is_known_by_its_content(tmp_path):
    saved_model("vit", tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    both = Features(backbone=[f"hf:{tmp_path / name}" for name in "ab"])
    assert len(feature_recipes(both)) == 1
    scaling = tmp_path / "b/preprocessor_config.json"
    scaling.write_text(scaling.read_text().replace("0.6", "0.7"))
    assert len(set(source_names(feature_recipes(both)))) == 2


def test_a_folder_travels_inside_the_model(tmp_path):
    saved_model("vit", tmp_path / "own")
    features = Features(backbone=f"hf:{tmp_path / 'own'}")
    (recipe,) = feature_recipes(features)
    wanted = all_rows(TorchNetwork(recipe, "cpu"))
    checkpoint = SimpleNamespace(feature_recipes=[recipe.plain()])
    checkpoint.backbone_files = packed(checkpoint, features)
    shutil.rmtree(tmp_path / "own")
    elsewhere = unpacked(recipe.plain(), checkpoint, tmp_path)
    assert elsewhere.key == recipe.key
    np.testing.assert_array_equal(all_rows(TorchNetwork(elsewhere, "cpu")), wanted)


def test_a_model_that_is_unfit_gets_a_plain_message(tmp_path):
    def load(**features):
        return load_backbone(recipe_of(backbone=f"hf:{tmp_path}", **features))

    with pytest.raises(agt.UserError, match="no folder"):
        recipe_of(backbone="hf:./absent")
    with pytest.raises(agt.UserError, match="save_pretrained"):
        load()
    saved_model("videomae", tmp_path)
    with pytest.raises(agt.UserError, match="Its own size is 32"):
        load(size=64)
    weights = tmp_path / "model.safetensors"
    save_file({k: v for k, v in load_file(weights).items() if "layer.1." not in k}, tmp_path / "w")
    (tmp_path / "w").replace(weights)
    with pytest.raises(agt.UserError, match="lacks some of its network's weights"):
        load()
    weights.write_bytes(b"cut short")
    with pytest.raises(agt.UserError, match="cannot be loaded"):
        load()


def test_code_that_comes_with_a_model_is_never_run(tmp_path):
    saved_model("vit", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    load_backbone(recipe_of(backbone=f"hf:{tmp_path}"))
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(agt.UserError, match="never runs code"):
        load_backbone(recipe_of(backbone=f"hf:{tmp_path}"))
    assert not (tmp_path / "ran").exists()
