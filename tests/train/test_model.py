from dataclasses import replace

import pytest
import torch
from torch.nn.functional import leaky_relu

from agt.train.config import TrainConfig
from agt.train.loss import losses
from agt.train.matcher import match
from agt.train.model.context import REACH, ContextBlock
from agt.train.model.ensemble import build_member, pooled
from agt.train.model.graph import GraphSelfAttention, GraphToGraphAttention
from agt.train.model.noise import SampleNoise
from agt.train.model.queries import stretch_means
from agt.train.records import Batch, Output, Predictions, Targets

WIDTH, HEADS = 8, 2
PLAN = TrainConfig(
    "default", ["a", "b"], inputs=5, width=WIDTH, heads=HEADS, encoder_layers=2, decoder_layers=2,
    nodes=48, queries=9, dropout=0.0, l1=5, iou=3, batch_size=1, steps=1, lr=1e-3, weight_decay=0,
    node_seconds=1, scales=4,
)  # fmt: skip
both_recipes = pytest.mark.parametrize("recipe", ["default", "paper"])
HEAD_SLICES = [slice(0, 4), slice(4, 8)]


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
    block, x = stirred(ContextBlock(PLAN)), torch.randn(21, WIDTH)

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
    model = stirred(build_member(replace(PLAN, recipe=recipe)), 0.3)
    features = torch.randn(2, 45, 5)
    mask = torch.arange(45) < torch.tensor([[nodes], [45]])
    alone, padded = model(features[:1, :nodes], mask[:1, :nodes]), model(features, mask)
    for part in ("scores", "segments"):
        first, second = (getattr(out, part)[0][out.layers[-1].mask[0]] for out in (alone, padded))
        torch.testing.assert_close(first, second, atol=1e-3, rtol=1e-3)


@both_recipes
def test_evaluation_repeats_exactly_with_dropout_set(recipe):
    model = stirred(build_member(replace(PLAN, recipe=recipe, dropout=0.5)))
    given = torch.randn(1, 20, 5), torch.ones(1, 20, dtype=bool)
    assert torch.equal(model(*given).scores, model(*given).scores)
    model.train()
    assert not torch.equal(model(*given, [1]).scores, model(*given, [2]).scores)


def batch_of(segments, classes):
    targets = Targets(
        torch.tensor([segments]), torch.tensor([classes]), torch.ones(1, len(classes), dtype=bool)
    )
    return Batch(torch.randn(1, 48, 5), torch.ones(1, 48, dtype=bool), targets, [0], len(classes))


@both_recipes
def test_each_loss_term_alone_gives_a_gradient(recipe):
    plan = replace(PLAN, recipe=recipe)
    model = stirred(build_member(plan), 0.2).train()
    unit = 48 if recipe == "paper" else 1
    batch = batch_of([[10 / unit, 18 / unit], [20 / unit, 40 / unit]], [0, 1])
    terms = losses(model(batch.features, batch.mask, batch.seeds), batch, plan)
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
    terms = losses(output, batch_of([[0.2, 0.4]], [1]), replace(PLAN, recipe="paper", queries=2))
    wanted = {"class": (0.69315 + 0.1 * 0.51083) / 1.1, "l1": 5 * 0.1, "iou": 3 * (1 - 2 / 3)}
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(wanted, abs=1e-4)


def test_matching_is_optimal_not_greedy_and_passes_over_padding():
    costs = torch.tensor([[[[1.0, 2, -9], [2, 9, -9], [8, 8, -9], [-9, -9, -9]]]])
    targets = Targets(None, None, torch.tensor([[True, True, False]]))
    assert match(costs, torch.tensor([[True, True, True, False]]), targets).tolist() == [
        [[1, 0, -1, -1]]
    ]


def test_members_that_agree_keep_their_score_and_a_lone_one_loses_some():
    def member(*found):
        table = torch.tensor([found])
        return Output([], table[..., 2:], table[..., :2])

    scores, _ = pooled([member((0, 10, 0.8), (30, 40, 0.8)), member((0, 9, 0.8), (60, 70, 0.0))])
    assert scores.flatten().tolist() == pytest.approx([0.8, 0.6, 0.8, 0])
