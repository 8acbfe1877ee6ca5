import itertools

import numpy as np
import pandas as pd
import pytest
from making import label_table

from agt.pipeline.segments import lengths, meeting, merged
from agt.train.data.timeline import Window
from agt.train.events import decoding
from agt.train.events.decoding import decode, viterbi
from agt.train.events.evidence import Evidence
from agt.train.events.grammar import IDLE, learn_grammar
from agt.train.events.repeats import split_repeats
from agt.train.records import Segments

NAMES = list("abcdefghijkl")


def grammar_of(rows, duration=100, labelled=None, ignored=()):
    """The same labels in each of 50 videos, so that no class is rare."""
    labels = pd.concat(
        [
            label_table([(f"v{n}", *row) for n in range(50) for row in own]).assign(ignore=ignore)
            for own, ignore in ((rows, False), (ignored, True))
            if own
        ],
        ignore_index=True,
    )
    videos = dict.fromkeys(labels["video"], duration)
    parts = dict.fromkeys(videos, labelled) if labelled else {}
    return learn_grammar(labels, videos, parts, sorted({row[2] for row in rows}))


def events(head, grammar, detections=(), threshold=0.5):
    """From the head's (seconds, classes + 1), and rows of start, end, class and score."""
    evidence = Evidence(len(head), 1.0, head.shape[1] - 1, threshold)
    evidence.add_head(Window(0, 1), head)
    rows = np.reshape(detections, (-1, 4))
    evidence.add_votes(found := Segments(rows[:, :2], rows[:, 2].astype(int), rows[:, 3]))
    spans, classes, scores = split_repeats(decode(evidence, grammar), found, grammar.repeating)
    assert ((scores > 0) & (scores <= 1)).all()
    table = label_table([("v", *span, NAMES[n]) for span, n in zip(spans, classes, strict=True)])
    return table.sort_values(["start", "label"], ignore_index=True)


def head_of(rows, classes, seconds=40):
    head = np.full((seconds, classes + 1), 0.01)
    for start, end, label, chance in rows:
        head[start:end, label] = chance
    head[:, -1] = np.where(head.max(1) > 0.01, 0.01, 0.99)
    return head


def test_viterbi_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    for _ in range(20):
        logs, changes = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))
        paths = np.array(list(itertools.product(range(3), repeat=5)))
        totals = logs[range(5), paths].sum(1) + changes[paths[:, 1:], paths[:, :-1]].sum(1)
        assert viterbi(logs, changes).tolist() == paths[totals.argmax()].tolist()


def test_late_key_presses_are_neither_overlap_nor_background():
    grammar = grammar_of([(0, 40.5, "a"), (40, 70, "b"), (70.4, 100, "a")])
    (track,) = grammar.tracks
    assert (track.covers, track.counts, grammar.solitary) == (True, [100, 50], [0, 1])
    assert sorted(track.changes) == [(0, 1, 50), (1, 0, 50)]


def test_a_short_call_during_a_long_posture_is_overlap():
    grammar = grammar_of([(0, 60, "a"), (60, 100, "b"), (10, 11, "c")])
    assert [(one.classes, one.covers) for one in grammar.tracks] == [([0, 1], True), ([2], False)]
    assert (grammar.solitary, grammar.apart) == ([1], [[], [], []])
    assert sorted(grammar.tracks[1].changes) == [(IDLE, 2, 50), (2, IDLE, 50)]


def test_only_labelled_time_can_be_background():
    rows = [(20, 50, "a"), (50, 80, "b")]
    assert not grammar_of(rows).covered
    assert grammar_of(rows, labelled=[(20, 80)]).covered
    assert grammar_of(rows, ignored=[(0, 20, "?"), (80, 100, "?")]).covered
    assert grammar_of(rows, labelled=[(20, 40), (60, 80)]).tracks[0].changes == []


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 5, "a"), (10, 15, "b"), (20, 25, "c"), (30, 35, "d")],
        [(0, 25, "a"), (25, 50, "b"), (50, 75, "c"), (75, 100, "d")],
        [(0, 50, "a"), (50, 100, "b"), (10, 20, "c"), (60, 70, "d"), (12, 18, "d")],
        [(0, 60, "a"), (40, 80, "b"), (70, 100, "c"), (90, 95, "d")],  # only together do they cover
    ],
)
def test_whatever_the_evidence_events_keep_the_labels_rules(rows):
    grammar, rng = grammar_of(rows), np.random.default_rng(0)
    labels = label_table([("v", *row) for row in rows])

    def pairs(table):
        one, other = (table["label"].to_numpy()[at] for at in meeting(table, table, ["video"]))
        return {pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]}

    seen, covers = set(), []
    for _ in range(20):
        head = rng.random((6, 5)).repeat(20, 0) ** 3
        votes = [(20 * n, 20 * n + 20, c, head[20 * n, c]) for n in range(6) for c in range(4)]
        found = events(head, grammar, votes)
        seen |= pairs(found)
        covers.append(lengths(merged(found, ["video"])).sum() == pytest.approx(120))
    assert seen == pairs(labels)
    assert all(covers) == (lengths(merged(labels, ["video"])).sum() == 100)


@pytest.mark.parametrize("level", [1, 0.3, 0.05])
def test_events_do_not_depend_on_the_level_of_the_scores(level):
    grammar = grammar_of([(0, 10, "a"), (20, 30, "b")])
    rows = [(4, 14, 0, 0.9 * level), (22, 30, 1, 0.8 * level)]
    head = head_of(rows, 2)
    head[:, :2] = np.where(head[:, :2] == 0.01, 0.001, head[:, :2])
    found = events(head, grammar, rows, threshold=0.5 * level)
    assert found["label"].tolist() == ["a", "b"]
    assert found[["start", "end"]].to_numpy() == pytest.approx(np.array(rows)[:, :2], abs=0.7)


def test_a_flicker_is_no_bout_and_the_usual_order_breaks_a_tie():
    grammar = grammar_of([(0, 30, "a"), (30, 60, "c"), (60, 100, "b")])
    rows = [(0, 20, 0, 0.9), (8, 9, 1, 1.0), (20, 40, 1, 0.5), (20, 40, 2, 0.5)]
    assert events(head_of(rows, 3), grammar, rows)["label"].tolist() == ["a", "c"]


def test_a_class_that_is_always_brief_is_not_taken_for_a_flicker():
    grammar = grammar_of([(0, 20, "a"), (25, 45, "a"), (50, 51, "b")])
    rows = [(0, 20, 0, 0.9), (30, 31, 1, 0.7)]
    assert events(head_of(rows, 2), grammar, rows)["label"].tolist() == ["a", "b"]


def test_a_brief_class_is_no_bridge_between_others():
    grammar = grammar_of([(0, 30, "a"), (30, 31, "c"), (31, 60, "b"), (70, 71, "c")])
    rows = [(0, 20, 0, 0.9), (20, 40, 1, 0.9), (50, 51, 2, 0.9), (60, 80, 0, 0.9)]
    assert events(head_of(rows, 3, 90), grammar, rows)["label"].tolist() == list("abca")


def test_doubtful_time_that_must_be_covered_goes_to_a_likely_class():
    grammar = grammar_of([(0, 40, "a"), (40, 70, "b"), (55, 100, "c"), (60, 61, "d")])
    rows = [(0, 20, 0, 0.9), (20, 40, 1, 0.3), (20, 40, 2, 0.2)]
    found = events(head_of(rows, 4), grammar, rows[:1])
    assert (found["label"].tolist(), found["end"].max()) == (["a", "b"], pytest.approx(40))


def test_pauses_are_background_however_long_the_bouts():
    assert not grammar_of([(0, 595, "a"), (620, 1215, "a")], 1240).covered


def test_classes_that_missed_each_other_by_chance_can_meet():
    rng = np.random.default_rng(0)
    rows = [
        (f"v{video}", start, start + 10, NAMES[label])
        for video in range(8)
        for start, label in zip(rng.integers(0, 50, 6), rng.permutation(12), strict=False)
    ]
    labels = label_table(rows)
    grammar = learn_grammar(labels, dict.fromkeys(labels["video"], 60), {}, NAMES)
    pairs = list(itertools.combinations(range(12), 2))
    met = set(
        zip(
            *(labels["label"].to_numpy()[at] for at in meeting(labels, labels, ["video"])),
            strict=True,
        )
    )
    assert sum((NAMES[one], NAMES[other]) not in met for one, other in pairs) > 20
    for pair in pairs:
        both = [(10, 20, label, 0.95) for label in pair]
        assert len(events(head_of(both, 12), grammar, both)) == 2


@pytest.mark.parametrize(("pause", "count"), [(0, 3), (10, 1)])
def test_repeats_are_events_of_their_own_where_the_labels_have_them(pause, count):
    grammar = grammar_of([(n * (10 + pause), n * (10 + pause) + 10, "a") for n in range(4)])
    rows = [(5, 15, 0, 0.8), (15, 25, 0, 0.7), (25, 35, 0, 0.8), (6, 17, 0, 0.6), (20, 21, 0, 0.2)]
    found = events(head_of([(5, 35, 0, 0.9)], 1), grammar, rows)
    assert found["start"].tolist() == pytest.approx([5, 15, 25][:count], abs=0.7)


def test_with_many_states_the_beam_finds_the_same_path(monkeypatch):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(10, 100)).repeat(10, 0) + rng.normal(size=(100, 100))
    changes = rng.uniform(-6, -4, (100, 100)) * (1 - np.eye(100))
    narrow = viterbi(logs, changes)
    monkeypatch.setattr(decoding, "BEAM", 100)
    assert narrow.tolist() == viterbi(logs, changes).tolist()
