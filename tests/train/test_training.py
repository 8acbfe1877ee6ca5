import copy
import math
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from making import as_video, label_table, planted

from agt import UserError, read_features
from agt.eval.metrics.scoring import score_detections
from agt.pipeline.settings.config import validated
from agt.pipeline.settings.schema import Detect
from agt.pipeline.settings.score import Score
from agt.train import distributed, loop
from agt.train.checkpoint import Checkpoint, load_checkpoint
from agt.train.data.examples import examples, labelled_parts
from agt.train.data.features import VideoFeatures
from agt.train.data.timeline import Window, node_features
from agt.train.detect import Detector, load_detector
from agt.train.distributed import run_on
from agt.train.events.grammar import learn_grammar
from agt.train.loop import Training, fit
from agt.train.model.ensemble import Ensemble
from agt.train.muon import Muon
from agt.train.recipes import derive, recipe_of
from agt.train.records import Output
from agt.train.soft_nms import soft_nms
from agt.train.trainer import Trainer

CPU = torch.device("cpu")
SMALL = {
    "model": {"width": 16, "heads": 2, "nodes": 32, "members": 2},
    "train": {"steps": 6, "batch_size": 2},
}
PAPER = {"recipe": "paper", "model": {"queries": 6, "encoder_layers": 1, "decoder_layers": 1}}
both_recipes = pytest.mark.parametrize("recipe", [{}, PAPER], ids=["default", "paper"])


def simulated(folder, actions, durations, seed=0):
    rng, videos = np.random.default_rng(seed), {}
    for name, duration in durations.items():
        own = [row for row in actions if row[0] == name]
        features = planted([r[1:3] for r in own], ["abc".index(r[3]) for r in own], duration, rng)
        videos[name] = as_video(folder, name, features, duration)
    return videos


def training(folder, *settings, actions=None, durations=None):
    actions = actions or [("u", 3, 8, "a"), ("u", 20, 24, "b"), ("v", 5, 11, "a")]
    videos = simulated(folder, actions, durations or {"u": 40, "v": 25})
    videos, labels = labelled_parts(videos, label_table(actions), {})
    config = derive(validated(SMALL, *settings), videos, labels)
    return Training(
        examples(videos, labels, config.labels), config, 0, folder / "resume.pt", "key", afresh=True
    )


def trained(run, grammar=None):
    model = Checkpoint(fit(run, CPU).best, run.config, []).model(CPU)
    return Detector(model, run.config, Detect(), grammar=grammar)


@pytest.mark.parametrize("unit", [0.3, 0.5, 1.7])
def test_nodes_lie_where_their_times_say(tmp_path, unit):
    middles = (np.arange(100) * 0.5 + 1.0)[:, None]  # rows 0.5 s apart, each spanning 2 s
    video = as_video(tmp_path, "v", middles, None, span=(0.5, 2.0))
    times = 7.1 + (np.arange(10) + 0.5) * unit
    assert node_features(video, Window(7.1, unit), 10)[:, 0] == pytest.approx(times, abs=0.02)


class Oracle(torch.nn.Module):
    """Reads the times that a video's features spell out, and answers with the true segments."""

    def __init__(self, truth, duration):
        super().__init__()
        self.truth, self.duration = torch.tensor(truth, dtype=torch.float64), duration
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(self, features, mask, seeds):
        if self.duration:
            segments = self.truth / self.duration
        else:
            times = features[0, 4:-4, 0].double().numpy()
            unit, start = np.polyfit(np.arange(len(times)) + 4.5, times, 1)
            segments = (self.truth - start) / unit
        return Output([], torch.ones(1, len(segments), 1) * 0.9, segments[None])


@both_recipes
def test_perfect_predictions_pass_through_every_conversion(tmp_path, recipe):
    truth = [[start, start + 6.3] for start in np.arange(0.0, 290, 11.7)]
    video = as_video(
        tmp_path, "v", ((np.arange(561) * 4 + 4) / 7.5)[:, None], 299.4, (4 / 7.5, 8 / 7.5)
    )
    labels = label_table([("v", *segment, "a") for segment in truth])
    config = derive(validated(recipe), [video], labels)
    found = (
        Detector(Ensemble([Oracle(truth, 299.4 if recipe else None)]), config, Detect())
        .detect("v", video)
        .candidates
    )
    strict = Score(tiou=(0.5, 0.98), bootstrap=0)
    assert score_detections(found, labels, {"v": None}, strict)["mAP"] == {"0.5": 1, "0.98": 1}

    data = examples(*labelled_parts({"v": video}, labels, {}), ["a"])
    batch = recipe_of(config).batches(data, config, 0)[0]
    targets = batch.targets.segments[0][batch.targets.mask[0]].numpy()
    if recipe:
        assert targets * 299.4 == pytest.approx(np.array(truth), abs=1e-3)
    else:  # the features say the time, at the start of each uncut target
        starts = targets[1:, 0]
        times = np.interp(starts, np.arange(config.nodes) + 0.5, batch.features[0, :, 0])
        assert np.abs(times[:, None] - np.array(truth)[:, 0]).min(1).max() < 0.05


def test_it_finds_a_second_in_an_hour_and_two_labels_on_one_span(tmp_path):
    def actions(name, starts):
        return [
            row
            for s in starts
            for row in (
                (name, s, s + 1, "a"),
                (name, s + 30, s + 36, "b"),
                (name, s + 30, s + 36, "c"),
            )
        ]

    settings = {"model.width": 32, "train": {"steps": 150, "batch_size": 6}}
    given = {"actions": actions("u", range(20, 3500, 300)), "durations": {"u": 3600, "quiet": 300}}
    grammar = learn_grammar(label_table(given["actions"]), given["durations"], {}, list("abc"))
    detector = trained(training(tmp_path, settings, **given), grammar)
    truth = actions("new", [1777])
    found = detector.detect_all(simulated(tmp_path, truth, {"new": 3600}, seed=1))
    assert len(found.events) == 3
    for best in (found.candidates.head(3), found.events):
        scores = score_detections(best, label_table(truth), {"new": None}, Score(tiou=0.5))
        assert scores["average_mAP"] == 1


def test_an_action_far_longer_than_a_crop_costs_nothing_and_is_found_whole(tmp_path):
    short = [("u", start, start + 4, "a") for start in range(5, 2000, 20)]
    given = {"actions": [*short, ("u", 300, 1500, "b")], "durations": {"u": 2000}}
    settings = {
        "model": {"nodes": None, "members": 1, "width": 32},
        "train": {"steps": 300, "batch_size": 4},
    }
    run = training(tmp_path, settings, **given)
    without = training(tmp_path / "short", settings, actions=short, durations={"u": 2000}).config
    assert (run.config.nodes, run.config.scales) == (without.nodes, without.scales)
    grammar = learn_grammar(label_table(given["actions"]), {"u": 2000}, {}, list("ab"))
    new = simulated(tmp_path, [("new", 100, 900, "b")], {"new": 1000}, seed=1)
    for table in trained(run, grammar).detect_all(new):
        spans = table.loc[table["label"] == "b", ["start", "end"]].to_numpy()
        assert spans == pytest.approx(np.array([[100, 900]]), abs=8)  # 1% of its length


@pytest.mark.parametrize("signed", [True, False])
def test_wide_features_are_learned_from_their_principal_components(tmp_path, signed):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(8, 400))

    def wide(name):
        starts, classes = np.arange(0, 380, 20) + rng.integers(0, 12, 19), rng.integers(0, 2, 19)
        spans = np.c_[starts, starts + 6]
        values = planted(spans, classes, 400, rng) @ mixing + rng.normal(size=(800, 400))
        rows = [(name, *span, "ab"[n]) for span, n in zip(spans, classes, strict=True)]
        video = as_video(tmp_path, name, values if signed else np.exp(values / 2), 400)
        return video, label_table(rows)

    (video, labels), (new, truth) = wide("u"), wide("new")
    videos, labels = labelled_parts({"u": video}, labels, {})
    config = derive(
        validated(SMALL, {"model": {"members": 1, "width": 32, "nodes": 64}, "train.steps": 150}),
        videos,
        labels,
    )
    detector = trained(
        Training(examples(videos, labels, ["a", "b"]), config, 0, tmp_path / "r", "")
    )
    assert detector.model.inputs([new])[0].rows(0, 5).shape == (5, 128)
    assert detector.model.reduction.root.item() != signed
    found = detector.detect("new", new).candidates
    assert score_detections(found, truth, {"new": None}, Score(tiou=0.5))["average_mAP"] == 1


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    own = [torch.randn(shape) for shape in ((16, 24), (16, 24), (24, 16))]
    start, theirs = copy.deepcopy(own), copy.deepcopy(own)
    optimisers = (
        Muon(own, 0.01, 0.5),
        torch.optim.Muon(theirs, 0.04, 0.5, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(own, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for first, one, other in zip(start, own, theirs, strict=True):
        assert (one - other).norm() < 0.02 * (other - first).norm()  # theirs is in bfloat16


def test_the_papers_model_learns(tmp_path):
    settings = {"model.width": 32, "model.nodes": 80, "train": {"steps": 250, "lr": 1e-3}}
    run = training(tmp_path, PAPER, settings)
    found = trained(run).detect("u", run.data[0].video).candidates
    labels = label_table([("u", 3, 8, "a"), ("u", 20, 24, "b")])
    assert score_detections(found, labels, {"u": None}, Score(tiou=0.5))["average_mAP"] == 1


@both_recipes
def test_one_class_one_row_and_no_actions(tmp_path, recipe):
    run = training(
        tmp_path, recipe, actions=[("row", 0, 0.4, "a")], durations={"row": 0.5, "none": 9}
    )
    found = trained(run).detect("row", run.data[0].video).candidates
    assert set(found["label"]) == {"a"}
    assert ((found["start"] >= 0) & (found["start"] < found["end"]) & (found["end"] <= 0.5)).all()


@both_recipes
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch, recipe):
    run = training(tmp_path, recipe, {"model.dropout": 0.2})
    unbroken = fit(run, CPU)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    seen = []

    def interrupt(curves):
        seen.append(curves[-1]["step"])
        if seen == [1, 2, 3, 4]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(replace(run, report=interrupt), CPU)
    resumed = fit(replace(run, report=interrupt), CPU)
    assert seen[4:] == [4, 5, 6]
    assert resumed.curves == unbroken.curves
    torch.testing.assert_close(resumed.best, unbroken.best, atol=0, rtol=0)
    fit(replace(run, key="other settings", report=interrupt), CPU)
    assert seen[7] == 1


def test_a_run_resumes_between_the_points_of_its_curves(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loop, "CURVE_POINTS", 1)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    run = training(tmp_path)
    unbroken = fit(replace(run, resume=tmp_path / "other.pt"), CPU)

    def interrupt(curves):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(replace(run, report=interrupt), CPU)
    with caplog.at_level("INFO", "agt"):
        resumed = fit(run, CPU)
    assert "Resuming from step 5." in caplog.messages
    assert resumed.curves == unbroken.curves
    torch.testing.assert_close(resumed.best, unbroken.best, atol=0, rtol=0)


@both_recipes
def test_validating_does_not_disturb_training(tmp_path, recipe):
    run = training(tmp_path, recipe, {"model.dropout": 0.2})
    validated_run = fit(
        replace(run, validate=lambda model: float(model.training), afresh=True), CPU
    )
    assert {point["validation_mAP"] for point in validated_run.curves} == {0}  # in evaluation mode
    torch.testing.assert_close(validated_run.best, fit(run, CPU).best, atol=0, rtol=0)


def test_a_damaged_shard_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = as_video(Path("at-10:30"), "v", np.ones((300, 64)), 9)
    assert video.rows(0, 300).all()
    content = video.paths[0].read_bytes()
    for start in (len(content) // 2, len(content) - 600):  # among the values, and in the footer
        video.paths[0].write_bytes(content[:start] + bytes(500) + content[start + 500 :])
        with pytest.raises(UserError, match=r"v\.parquet is damaged"):
            VideoFeatures(video.paths).rows(0, 300)


def test_features_on_disk_train_as_those_in_memory_do(tmp_path, monkeypatch):
    run = training(tmp_path, actions=[("u", 250, 262, "a")], durations={"u": 900, "v": 600})
    hold, held, weights = loop.hold_what_fits, [], []

    def watched(videos, budget):
        hold(videos, budget)
        held.append([video.held is not None for video in videos])

    monkeypatch.setattr(loop, "hold_what_fits", watched)
    for budget in (0, 60_000):
        monkeypatch.setattr(loop, "HELD_BYTES", budget)
        weights.append(fit(run, CPU).best)
    assert held == [[False, False], [True, False]]
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_the_best_validated_weights_are_kept(tmp_path):
    seen = []

    def validate(model):
        seen.append({name: value.clone() for name, value in model.state_dict().items()})
        return 0.9 if len(seen) == 2 else 0.1

    best = fit(replace(training(tmp_path), validate=validate), CPU).best
    assert len(seen) == 6
    torch.testing.assert_close(best, seen[1], atol=0, rtol=0)


def test_a_diverging_loss_stops_with_its_cause(tmp_path):
    with pytest.raises(UserError, match=r"NaN or infinite by step \d.*train\.lr"):
        fit(training(tmp_path, {"train.lr": 1e30}), CPU)


def fit_and_save(device, runs, folder):
    for number, run in enumerate(runs):
        state = fit(run, device)
        if not torch.distributed.get_rank():
            torch.save(vars(state), folder / f"{number}.pt")


def test_two_processes_match_one_on_the_same_batches(tmp_path):
    runs = [
        training(tmp_path, recipe, {"train": {"lr": 1e-3, "batch_size": 4}})
        for recipe in ({}, PAPER)
    ]
    run_on([CPU, CPU], fit_and_save, runs, tmp_path)
    for number, run in enumerate(runs):
        alone, together = fit(run, CPU), torch.load(tmp_path / f"{number}.pt")
        for one, two in zip(alone.curves, together["curves"], strict=True):
            assert two == pytest.approx(one, rel=1e-3, abs=1e-5)
        # Adam turns rounding noise into whole steps where a gradient is zero, hence the quantile.
        gaps = torch.cat(
            [(alone.best[name] - value).abs().flatten() for name, value in together["best"].items()]
        )
        assert gaps.quantile(0.9) < 1e-5


def test_suppression_lowers_repeats_and_leaves_the_rest():
    segments = np.array([[0.0, 10], [5, 15], [40, 50]])
    kept, scores = soft_nms(segments, np.array([0.9, 0.8, 0.3]), 2.0, 0.001)
    assert kept == pytest.approx(segments)
    assert scores == pytest.approx([0.9, 0.8 * np.exp(-2 / 9), 0.3])


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format_version": 1, "weights": Trap()}, tmp_path / "zipped.pt")
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Trap()))
    for name in ("zipped.pt", "plain.pt"):
        with pytest.raises(UserError, match="not a whole model"):
            load_checkpoint(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    torch.save({"format_version": 3}, tmp_path / "new.pt")
    with pytest.raises(UserError, match="newer agt"):
        load_checkpoint(tmp_path / "new.pt")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_files_of_format_1_still_open_and_give_their_outputs(recipe):
    folder = Path(__file__).parents[1] / "format-1"
    table = read_features(folder / "shard.parquet")
    assert (len(table), table["end"].iloc[-1], len(table["feature"][0])) == (64, 32.0, 8)
    rows = torch.from_numpy(VideoFeatures([folder / "shard.parquet"]).rows(0, 64))[None]
    (output,) = load_checkpoint(folder / f"{recipe}.pt").model(CPU)(
        rows, torch.ones(1, 64, dtype=bool)
    )
    wanted = np.load(folder / f"{recipe}-output.npy")
    np.testing.assert_allclose(
        torch.cat([output.segments, output.scores], -1)[0].detach(), wanted, atol=1e-3
    )


def test_a_model_of_format_2_still_gives_its_events():
    tests = Path(__file__).parents[1]
    detector = load_detector(load_checkpoint(tests / "format-2/default.pt"), "cpu")
    assert detector.model.reduction and detector.grammar
    events = detector.detect("v", VideoFeatures([tests / "format-2/shard.parquet"])).events
    pd.testing.assert_frame_equal(events, pd.read_csv(tests / "format-2/events.csv"), atol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@both_recipes
def test_training_on_a_gpu_follows_the_cpu(tmp_path, recipe):
    run = training(tmp_path, recipe, {"model.dropout": 0})
    made = recipe_of(run.config)
    batch = made.batches(run.data, run.config, 0)[0]
    model = made.untrained(run.data)
    losses = []
    for name in ("cuda", "cpu"):
        trainer = Trainer(copy.deepcopy(model), made, torch.device(name))
        # The two devices draw different noise from one seed, so the input is not augmented.
        trainer.forward = lambda features, mask, seeds, own=trainer.model: own(features, mask)
        losses.append([sum(trainer.step(step, batch).values()).item() for step in range(3)])
    assert losses[0] == pytest.approx(losses[1], rel=0.03)  # bfloat16 keeps three digits
    assert losses[0][-1] < losses[0][0]


def test_a_single_gpu_becomes_the_current_device(monkeypatch):
    chosen = []
    monkeypatch.setattr(distributed, "claim_gpus", lambda *asked: [3])
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert distributed.devices("cuda", 1) == [torch.device("cuda", 3)]
    assert chosen == [3]


@pytest.mark.parametrize(
    ("count", "length", "wanted"),
    [
        # Rows are 0.5 s. 10 s actions keep 10 nodes; a crop is 128; 100 labels give 271 steps,
        # raised to 300; 3 x 100 actions among 4,000 nodes is under the floor of a fifth.
        (100, 10, {"node_seconds": 1, "nodes": 128, "width": 64, "batch_size": 4, "queries": 26, "steps": 300, "members": 3, "scales": 3, "augmentation": 1}),
        # 1 s actions would have 2 nodes, so rows are halved; 13.6 x 3200^0.65 = 2,582 steps.
        (3200, 1, {"node_seconds": 0.25, "nodes": 128, "width": 96, "batch_size": 8, "queries": 77, "steps": 2582, "members": 1, "augmentation": 0.25}),
    ],
)  # fmt: skip
def test_the_sizes_that_are_derived_from_the_labels(tmp_path, count, length, wanted):
    video = as_video(tmp_path, "v", np.zeros((8000, 3)), 4000)
    labels = label_table([("v", start, start + length, "a") for start in range(count)])
    config = derive(validated(), [video], labels)
    assert {name: getattr(config, name) for name in wanted} == pytest.approx(wanted)
    assert derive(validated({"train.epochs": 2}), [video], labels).steps == math.ceil(
        2 * 4000 / wanted["node_seconds"] / (128 * wanted["batch_size"])
    )
    for given, members in (({"steps": 100}, 3), ({"steps": 700}, 2), ({"epochs": 500}, 1)):
        assert derive(validated({"train": given}), [video], labels).members == members


def test_one_rare_long_class_gets_a_crop_and_scales_that_hold_it(tmp_path):
    video = as_video(tmp_path, "v", np.zeros((8000, 3)), 4000)
    rows = [("v", start, start + 5, "a") for start in range(200)] + [("v", 0, 100, "b")]
    config = derive(validated(), [video], label_table(rows))
    # 1.5 x 100 s is 300 nodes; twice that, rounded up to 32; and 4 x 2^7 is the first past 300.
    assert (config.nodes, config.scales, config.batch_size) == (608, 7, 2)


def test_labelled_parts_train_exactly_as_arrays_cut_by_hand(tmp_path):
    actions = [("u", 3, 8, "a"), ("u", 18, 24, "b"), ("u", 31, 35, "a"), ("u", 52, 55, "b")]
    whole = simulated(tmp_path, actions, {"u": 60})
    rows = whole["u"].rows(0, 120)
    by_hand = {
        "p": as_video(tmp_path, "p", rows[:40], 20),
        "q": as_video(tmp_path, "q", rows[60:100], 20),
    }
    cut = [("p", 3, 8, "a"), ("p", 18, 20, "b"), ("q", 1, 5, "a")]
    weights = []
    for name, given in {
        "declared": (whole, label_table(actions), {"u": [(0, 20), (30, 50)]}),
        "cut": (by_hand, label_table(cut), {}),
    }.items():
        videos, labels = labelled_parts(*given)
        config = derive(validated(SMALL), videos, labels)
        run = Training(examples(videos, labels, config.labels), config, 0, tmp_path / name, name)
        weights.append(fit(run, CPU).best)
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_detections_do_not_depend_on_a_columns_unit_nor_on_one_that_never_varied(tmp_path):
    actions = [("u", 3, 8, "a"), ("u", 20, 24, "b")]
    rows = simulated(tmp_path, actions, {"u": 40})["u"].rows(0, 80)
    rows[:, 7], found = 3, []
    for units in (1, 2.0 ** np.array([-10, 0, 0, 10, 0, 0, 0, 5])):
        video = as_video(tmp_path, "u", rows * units, 40)
        videos, labels = labelled_parts({"u": video}, label_table(actions), {})
        config = derive(validated(SMALL), videos, labels)
        run = Training(
            examples(videos, labels, config.labels), config, 0, tmp_path / "r", "", afresh=True
        )
        new = rows * units
        new[40:, 7] = 1e6 * len(found)
        found.append(trained(run).detect("u", as_video(tmp_path, "new", new, 40)).candidates)
    assert len(found[0]) > 5
    pd.testing.assert_frame_equal(*found)


def test_sources_at_different_rates_are_joined_by_time(tmp_path):
    slow = as_video(tmp_path, "slow", np.arange(10.0)[:, None] * 2 + 1, 20)  # each row's middle
    fast = as_video(tmp_path, "fast", np.arange(80.0)[:, None] / 4 + 0.125, 20)
    rows = VideoFeatures(slow.paths + fast.paths).rows(10, 80)
    assert rows[:, 0] == pytest.approx(rows[:, 1].clip(max=19))
