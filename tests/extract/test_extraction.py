import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from making import drifting, write_video

import agt
from agt.extract.backbones.i3d_r50 import IMAGENET, IMAGENET_DIGEST, pytorchvideo_i3d
from agt.extract.backbones.inception_i3d import inception_i3d
from agt.extract.backbones.inputs import network_input
from agt.extract.backbones.load import load_backbone
from agt.extract.chunks import sections
from agt.extract.runtimes.openvino.network import CpuNetwork
from agt.extract.runtimes.torch_network import TorchNetwork
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import sampled
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.features.shards import read_info
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Features

SIZE = 32


def randomised(network):
    """Untrained, each block's last norm is zero, and a comparison would check almost nothing."""
    torch.manual_seed(0)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            module.weight.data.uniform_(0.4, 1.0)
            module.bias.data.normal_(0, 0.1)
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.7, 1.3)
        elif isinstance(module, torch.nn.Conv3d):
            torch.nn.init.kaiming_normal_(module.weight)
    return network.eval()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    for stream, channels in (("rgb", 3), ("flow", 2)):
        torch.save(randomised(inception_i3d(channels)).state_dict(), folder / f"{stream}.pt")
    torch.save({"model_state": randomised(pytorchvideo_i3d()).state_dict()}, folder / "r50.pyth")
    inception = {stream: str(folder / f"{stream}.pt") for stream in ("rgb", "flow")}
    yield {"i3d_r50": str(folder / "r50.pyth"), "inception_i3d": inception}
    shutil.rmtree(folder)


def cosines(a, b):
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_shards_equal_the_plain_pytorchvideo_module_chunk_by_chunk(tmp_path, weights):
    path = write_video(tmp_path / "v.mp4", drifting(103))
    features = {"weights": weights["i3d_r50"], "size": SIZE}
    agt.extract(path, tmp_path / "out", {"features": features}, cores=2)

    with sampled(VideoFile("v", path), feature_recipes(Features(**features))[0]) as sampler:
        pictures = [one.picture for one in sampler]
    assert len(pictures) == 78  # 10.3 s at 7.5 a second
    pictures += pictures[-1:] * 3
    flow = np.stack([optical_flow(*pictures[i : i + 2], "dis") for i in range(80)]).astype("f")
    speed = np.linalg.norm(flow, axis=-1, keepdims=True).clip(max=20)
    inputs = {
        "rgb": (np.stack(pictures) / 255 - 0.45) / 0.225,
        "flow": np.concatenate([flow, speed], -1) / 10,
    }
    plain = pytorchvideo_i3d().eval()
    plain.load_state_dict(torch.load(weights["i3d_r50"])["model_state"])
    body = torch.nn.Sequential(*plain.blocks[:-1]).requires_grad_(False)
    for stream, frames in inputs.items():
        clip = torch.tensor(frames).float().permute(3, 0, 1, 2)[None]
        wanted = torch.cat(
            [body(clip[:, :, at : at + 8]).mean((2, 3, 4)) for at in range(0, 76, 4)]
        )
        table = pd.read_parquet(tmp_path / "out" / stream)
        np.testing.assert_allclose(
            np.stack(table["feature"]), wanted, atol=1e-4 * wanted.max().item()
        )
        assert (wanted[0] - wanted[1]).abs().max() > 1e-3 * wanted.max()
        np.testing.assert_allclose(table["start"], np.arange(19) * 4 / 7.5)
        np.testing.assert_allclose(table["end"], np.minimum(table["start"] + 8 / 7.5, 10.3))
    joined = agt.read_features(tmp_path / "out")
    assert set(joined["video"]) == {"v"}
    np.testing.assert_array_equal(np.stack(joined["feature"])[:, 2048:], np.stack(table["feature"]))
    with pytest.raises(agt.UserError, match="another video named v"):
        agt.extract(
            write_video(tmp_path / "b/v.mp4", drifting(2)), tmp_path / "out", {"features": features}
        )
    with pytest.raises(agt.UserError, match="size 32, not 64"):
        agt.extract(path, tmp_path / "out", {"features": features | {"size": 64}})


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("backbone", ["i3d_r50", "inception_i3d"])
def test_both_runtimes_equal_the_plain_module(weights, backbone, continuous):
    size = 35  # odd, for the "same" padding
    settings = Features(
        backbone=backbone, weights=weights[backbone], size=size, continuous=continuous
    )
    recipe, pictures, reach = feature_recipes(settings)[0], drifting(28, size), 64 * continuous
    plain = load_backbone(recipe)
    padded = pictures[:1] * reach + pictures + pictures[-1:] * reach
    clip = torch.from_numpy(network_input(padded, recipe)).permute(3, 0, 1, 2)[None]
    wanted = []
    for at in range(0, 24, 4):
        maps = plain(clip[:, :, at : at + 8 + 2 * reach])[0].mean((2, 3))
        outside = maps.shape[1] * reach // (8 + 2 * reach)
        wanted.append(maps[:, outside : maps.shape[1] - outside].mean(1).numpy())
    for network in (CpuNetwork(recipe, 1), TorchNetwork(recipe, torch.device("cpu"))):
        rows = np.concatenate([network.rows(one) for one in sections(pictures, network.context, 4)])
        np.testing.assert_allclose(rows, wanted, atol=1e-4 * np.max(wanted))


@pytest.mark.parametrize("backbone", ["i3d_r50", "inception_i3d"])
def test_int8_is_close_and_is_calibrated_once(tmp_path, weights, backbone):
    first, later = (write_video(tmp_path / f"{n}.mp4", drifting(30, seed=n)) for n in range(2))
    features = {"backbone": backbone, "weights": weights[backbone], "size": SIZE}
    features["streams"] = "rgb" if backbone == "i3d_r50" else "flow"
    fast = {"features": features | {"precision": "int8"}}
    shards = [agt.extract(path, tmp_path / "int8", fast)["path"][0] for path in (first, later)]
    agt.extract(later, tmp_path / "exact", {"features": features})
    rough, exact = (
        np.stack(agt.read_features(tmp_path / n, "1")["feature"]) for n in ("int8", "exact")
    )
    assert 0.995 < cosines(rough, exact).min() < 1 - 1e-6
    calibrations = [read_info(Path(shard)).recipe["calibration"] for shard in shards]
    assert calibrations[0] == calibrations[1] is not None


def test_streams_share_a_graph_only_where_it_is_the_same(weights):
    for backbone, same in (("i3d_r50", True), ("inception_i3d", False)):
        settings = Features(backbone=backbone, weights=weights[backbone], size=SIZE)
        rgb, flow = (CpuNetwork(recipe, 1) for recipe in feature_recipes(settings))
        assert (rgb.graph is flow.graph) == same


def test_an_unreadable_video_is_named_and_the_others_are_kept(tmp_path, weights):
    write_video(tmp_path / "in/good.mp4", drifting(3))
    (tmp_path / "in/bad.mp4").write_bytes(b"not a video")
    settings = {"features": {"weights": weights["i3d_r50"], "size": SIZE, "streams": "rgb"}}
    with pytest.raises(agt.UserError, match=r"1 of 2 videos(.|\n)*bad\.mp4"):
        agt.extract(tmp_path / "in", tmp_path / "out", settings)
    assert agt.read_features(tmp_path / "out")[["video", "end"]].to_numpy().tolist() == [
        ["good", pytest.approx(0.3)]
    ]


def test_weights_that_do_not_fit_stop_the_run(tmp_path, weights):
    swapped = Features(backbone="inception_i3d", weights=weights["inception_i3d"]["flow"])
    recipe = feature_recipes(swapped)[0]
    with pytest.raises(agt.UserError, match="does not fit the rgb stream"):
        load_backbone(recipe)
    (tmp_path / "page.pt").write_text("<html>Not found</html>")
    with pytest.raises(agt.UserError, match="not a checkpoint"):
        load_backbone(replace(recipe, weights_path=str(tmp_path / "page.pt")))
    with pytest.raises(agt.UserError, match="no file"):
        feature_recipes(Features(weights="absent.pt"))


def test_inflated_weights_see_a_still_as_the_resnet_does():
    from safetensors.torch import load_file
    from torchvision.models import resnet50

    from agt.extract.backbones.weights import hub_file

    recipe = feature_recipes(Features(weights="imagenet"))[0]
    flat = resnet50().eval().requires_grad_(False)
    flat.load_state_dict(load_file(hub_file(IMAGENET, "model.safetensors", IMAGENET_DIGEST)))
    still = torch.randn(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    wanted = torch.nn.Sequential(*list(flat.children())[:-2])(still)
    maps = load_backbone(recipe)(still[:, :, None].expand(-1, -1, 48, -1, -1))
    torch.testing.assert_close(maps[:, :, 12], wanted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("continuous", [False, True])
def test_sharing_the_equal_taps_of_inflated_weights_changes_nothing(continuous):
    recipe = feature_recipes(Features(weights="imagenet", size=72, continuous=continuous))[0]
    shared, plain = (
        np.concatenate(
            [network.rows(one) for one in sections(drifting(30, 72), network.context, 4)]
        )
        for network in (CpuNetwork(recipe, 1), TorchNetwork(recipe, torch.device("cpu")))
    )
    np.testing.assert_allclose(shared, plain, atol=1e-4 * plain.max())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_gpu_agrees_with_the_cpu(weights, precision):
    recipe = feature_recipes(Features(weights=weights["i3d_r50"], size=SIZE))[0]
    card = TorchNetwork(replace(recipe, precision=precision), torch.device("cuda"))
    pictures = drifting(20, SIZE)
    assert cosines(card.rows(pictures), CpuNetwork(recipe, 1).rows(pictures)).min() > 0.999


FIRST_CALLS = """
import contextlib, sys, threading, numpy as np
from concurrent.futures import ThreadPoolExecutor
from agt.extract.runtimes.openvino import network as cpu
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.settings.features import Features

network = cpu.CpuNetwork(feature_recipes(Features(weights="imagenet", size=32))[0], 2)
together = threading.Barrier(8, timeout=1)
sys.setswitchinterval(1e-6)

def in_step(frame, event, _):
    if frame.f_code.co_filename == cpu.__file__:
        with contextlib.suppress(threading.BrokenBarrierError):
            together.wait()
        return in_step

def first_call(_):
    sys.settrace(in_step)
    return network.rows([np.zeros((32, 32, 3), np.uint8)] * 8).tobytes()

print(len(set(ThreadPoolExecutor(8).map(first_call, range(8)))))
"""


def test_threads_that_first_call_openvino_together_do_not_deadlock():
    assert subprocess.check_output([sys.executable, "-P", "-c", FIRST_CALLS], timeout=120) == b"1\n"
