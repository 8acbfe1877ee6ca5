import math
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import leaky_relu

from agt.train.config import TrainConfig
from agt.train.model.context import REACH, ContextBlock
from agt.train.model.ensemble import pooled
from agt.train.model.graph import GraphSelfAttention, GraphToGraphAttention
from agt.train.model.matcher import match
from agt.train.model.noise import SampleNoise
from agt.train.model.queries import stretch_means
from agt.train.recipes import recipe_of
from agt.train.records import Batch, Output, Predictions, Proposals, Targets

WIDTH, HEADS = 8, 2
CONFIG = TrainConfig(
    "default", ["a", "b"], inputs=5, width=WIDTH, heads=HEADS, encoder_layers=2, decoder_layers=2,
    nodes=48, queries=9, dropout=0.0, l1=5, iou=3, batch_size=1, steps=1, lr=1e-3, weight_decay=0,
    node_seconds=1, scales=4, background=True,
)  # fmt: skip
both_recipes = pytest.mark.parametrize("recipe", ["default", "paper"])
HEAD_SLICES = [slice(0, 4), slice(4, 8)]


def build_member(config):
    return recipe_of(config).member()


def losses(output, batch, config):
    return recipe_of(config).losses(output, batch)


def stirred(module, size=0.5):
    """Layers that start at zero would hide faults."""
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data.normal_(0, size)
    return module.eval()


def norm(nodes):
    for axis in (1, 0):
        spread = (nodes.var(axis, correction=0, keepdim=True) + 1e-5).sqrt()
        nodes = (nodes - nodes.mean(axis, keepdim=True)) / spread
    return nodes


def looped_step(step, u, c):
    message = step.message
    sources, targets = message.source(c), (message.target or message.source)(u)
    mixed = torch.zeros_like(u)
    for head, part in enumerate(HEAD_SLICES):
        for i in range(len(u)):
            scores = [
                message.a[head] @ targets[i, part] + message.b[head] @ sources[j, part]
                for j in range(len(c))
            ]
            mixed[i, part] = leaky_relu(torch.stack(scores), 0.1).softmax(0) @ sources[:, part]
    return norm(step.linear(norm(u + leaky_relu(mixed, 0.1))))


def looped_attention(attention, queries, keys, values, bias=lambda head, i, j: 0):
    q, k, v = attention.query(queries), attention.key(keys), attention.value(values)
    mixed = torch.zeros_like(q)
    for head, part in enumerate(HEAD_SLICES):
        for i in range(len(q)):
            scores = [q[i, part] @ k[j, part] / 2 + bias(head, i, j) for j in range(len(k))]
            mixed[i, part] = torch.stack(scores).softmax(0) @ v[:, part]
    return attention.out(mixed)


@pytest.mark.parametrize("size", [0.5, 3.0])  # the larger would overflow a careless exp
def test_graph_self_attention_equals_a_double_loop(size):
    layer = stirred(GraphSelfAttention(WIDTH, HEADS, 0))
    stirred(layer.step.message, size)
    x, p = torch.randn(2, 7, WIDTH)
    graph = looped_step(layer.step, x + p, x + p)
    wanted = looped_attention(layer.attention, graph, graph, x)
    torch.testing.assert_close(
        layer(x[None], p, torch.ones(1, 7, dtype=bool))[0], wanted, atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(("queries", "nodes"), [(3, 7), (9, 4)])
def test_graph_to_graph_attention_equals_a_double_loop_with_its_gradient(queries, nodes):
    layer = stirred(GraphToGraphAttention(WIDTH, HEADS, 0))
    y, (h, p) = torch.randn(queries, WIDTH), torch.randn(2, nodes, WIDTH)
    wanted = looped_attention(layer.attention, looped_step(layer.step, y, h + p), h + p, h)
    got = layer(y[None], h[None], p, torch.ones(1, nodes, dtype=bool))[0]
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(out.square().sum(), layer.step.message.parameters())
        for out in (got, wanted)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_the_context_graphs_attention_equals_a_double_loop():
    block, x = stirred(ContextBlock(CONFIG)), torch.randn(21, WIDTH)

    def edge(head, i, j):
        return block.edge[head, j - i + REACH] if abs(j - i) <= REACH else -torch.inf

    normed = block.norms[0](x)
    wanted = x + looped_attention(block.attention, normed, normed, normed, edge)
    wanted = wanted + block.feed(block.norms[1](wanted))
    got = block(x[None], torch.ones(1, 21, dtype=bool), SampleNoise(None, x.device))
    torch.testing.assert_close(got[0], wanted)


def test_a_query_reads_the_mean_of_each_stretch():
    sums = torch.tensor([0.0, 1, 3, 7, 15])[None, :, None]  # of the nodes 1, 2, 4, 8
    cuts = torch.tensor([-1, 0, 0.5, 1])
    means = stretch_means(sums, torch.tensor([4]), torch.tensor([[[0.5, 2.5]]]), cuts)
    assert means.flatten().tolist() == [0.5 / 2, 1.5, 3]


@both_recipes
@pytest.mark.parametrize("nodes", [1, 13, 32])
def test_a_video_gives_the_same_output_alone_and_padded(recipe, nodes):
    model = stirred(build_member(replace(CONFIG, recipe=recipe)), 0.3)
    features = torch.randn(2, 45, 5)
    mask = torch.arange(45) < torch.tensor([[nodes], [45]])
    alone, padded = model(features[:1, :nodes], mask[:1, :nodes]), model(features, mask)
    for part in ("scores", "segments"):
        first, second = (getattr(out, part)[0][out.layers[-1].mask[0]] for out in (alone, padded))
        torch.testing.assert_close(first, second, atol=1e-3, rtol=1e-3)


@both_recipes
def test_evaluation_repeats_exactly_with_dropout_set(recipe):
    model = stirred(build_member(replace(CONFIG, recipe=recipe, dropout=0.5)))
    given = torch.randn(1, 20, 5), torch.ones(1, 20, dtype=bool)
    assert torch.equal(model(*given).scores, model(*given).scores)
    model.train()
    assert not torch.equal(model(*given, [1]).scores, model(*given, [2]).scores)


def batch_of(segments, classes, ignored=()):
    real = torch.ones(1, len(classes), dtype=bool)
    skipped = torch.tensor(ignored).float().reshape(1, -1 if ignored else 0, 2)
    targets = Targets(torch.tensor([segments]), torch.tensor([classes]), real, skipped)
    return Batch(torch.randn(1, 48, 5), torch.ones(1, 48, dtype=bool), targets, [0], len(classes))


@both_recipes
def test_each_loss_term_alone_gives_a_gradient(recipe):
    config = replace(CONFIG, recipe=recipe)
    model = stirred(build_member(config), 0.2).train()
    unit = 48 if recipe == "paper" else 1
    batch = batch_of([[10 / unit, 18 / unit], [20 / unit, 40 / unit]], [0, 1])
    terms = losses(model(batch.features, batch.mask, batch.seeds), batch, config)
    assert {"class", "l1", "iou"} <= set(terms)
    first_layer = model.project if recipe == "paper" else model.context.embed.change
    for name, term in terms.items():
        assert torch.autograd.grad(term, first_layer.weight, retain_graph=True)[0].norm() > 0, name
    sum(terms.values()).backward()
    assert [name for name, value in model.named_parameters() if value.grad is None] == []


def test_the_papers_loss_on_numbers_worked_by_hand():
    chances = torch.tensor([[[0.2, 0.2, 0.6], [0.1, 0.5, 0.4]]])
    segments = torch.tensor([[[0.7, 0.9], [0.1, 0.4]]])
    output = Output(
        [Predictions(chances.log(), segments, torch.ones(1, 2, dtype=bool))], chances, segments
    )
    terms = losses(output, batch_of([[0.2, 0.4]], [1]), replace(CONFIG, recipe="paper", queries=2))
    wanted = {"class": (0.69315 + 0.1 * 0.51083) / 1.1, "l1": 5 * 0.1, "iou": 3 * (1 - 2 / 3)}
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(wanted, abs=1e-4)
    ambiguous = batch_of([[0.2, 0.4]], [1], [[0.6, 1.0]])  # where the unmatched query lies
    terms = losses(output, ambiguous, replace(CONFIG, recipe="paper", queries=2))
    assert terms["class"].item() == pytest.approx(0.69315 / 1.1, abs=1e-4)


def default_output():
    """Four nodes of one scale and two queries, all of which give both classes a chance of 1/2."""
    nodes = torch.tensor([[[0.0, 1], [0, 2], [2, 3], [3, 4]]])
    dense = Predictions(torch.zeros(1, 4, 2), nodes, torch.ones(1, 4, dtype=bool))
    proposals = Proposals(dense, torch.arange(4) + 0.5, torch.ones(4), torch.zeros(1, 4, 2))
    segments = torch.tensor([[[0.0, 1.5], [3, 4]]])
    queries = Predictions(torch.zeros(1, 2, 2), segments, torch.ones(1, 2, dtype=bool))
    return Output([queries], None, segments, None, proposals)


@pytest.mark.parametrize("ignored", [0, 1])
def test_the_default_loss_on_numbers_worked_by_hand(ignored):
    """One action, from 0 to 2. Ignoring 3 to 4 takes out the last node and the last query."""
    terms = losses(default_output(), batch_of([[0.0, 2.0]], [1], [[3, 4]] * ignored), CONFIG)
    entropy = math.log(2)  # of a chance of 1/2, against any target
    wanted = {
        # Every chance is 1/2 from its target of 0 or 1. Four nodes share a proposal's weight.
        "proposal_class": (4 - ignored) * 2 * entropy * 0.5**2 / 4,
        "proposal_iou": 2 * ((1 - 1 / 2) + (1 - 1)) / 4,  # nodes 0 and 1 propose it
        "presence": 0.05 * (4 - ignored) * 2 * entropy,
        # The first query overlaps by 3/4, which is its target. The second is too far to count.
        "class": entropy * ((0.75 - 0.5) ** 2 + (3 - 2 * ignored) * 0.5**2) / 3,
        "l1": 5 * (0.5 / 2) / 3,
        "iou": 3 * (1 - 0.75) / 3,
    }
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(wanted)


def test_matching_is_optimal_not_greedy_and_passes_over_padding():
    costs = torch.tensor([[[[1.0, 2, -9], [2, 9, -9], [8, 8, -9], [-9, -9, -9]]]])
    targets = Targets(None, None, torch.tensor([[True, True, False]]), None)
    assert match(costs, torch.tensor([[True, True, True, False]]), targets).tolist() == [
        [[1, 0, -1, -1]]
    ]


def test_members_that_agree_keep_their_score_and_a_lone_one_loses_some():
    def member(*found):
        table = torch.tensor([found])
        return Output([], table[..., 2:], table[..., :2])

    scores, _ = pooled([member((0, 10, 0.8), (30, 40, 0.8)), member((0, 9, 0.8), (60, 70, 0.0))])
    assert scores.flatten().tolist() == pytest.approx([0.8, 0.6, 0.8, 0])
