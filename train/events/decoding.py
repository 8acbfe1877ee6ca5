"""Events as the likeliest path through each track's classes, by the evidence and the grammar."""

import numpy as np

from agt.train.events.evidence import Evidence, normalised, resampled
from agt.train.events.grammar import IDLE, Grammar, Track
from agt.train.records import Segments

STEPS = 3  # of the path in a node, so that an event's ends can lie between nodes
LOOKS = 8  # how many independent looks the evidence over a usual label's length is worth
LONGEST = 32  # nodes: a track of far longer labels is taken as having this length
BRIEF = 0.5  # of the usual length: a shorter class has little evidence, so its changes cost less
CHANGE = 1.0  # what any change costs, besides how unusual it is
UNSEEN = 0.3  # added to the count of every change, so that one which training lacked can happen
FEW = 20  # a model is shy of a class with n labels, so its evidence is raised by 1 + FEW / (n + 1)
OUT_OF_REACH = 0.1  # a class that never has this much of the best state's evidence is left out
LEAST = 1e-6
LAST_RESORT = -1e6


def decode(evidence: Evidence, grammar: Grammar) -> Segments:
    """An event's score is the mean evidence for it. Earlier tracks have the right of way."""
    count = max(1, round(STEPS * evidence.duration / evidence.unit))
    step = evidence.duration / count
    places = (np.arange(count) + 0.5) * step / evidence.unit
    paths: list[np.ndarray] = []
    found = []
    for track in grammar.tracks:
        states, chances = _states(evidence, track)
        chances = resampled(chances, places)
        usual = min(track.usual, LONGEST * evidence.unit)
        logs = np.log(chances.clip(LEAST)) * (LOOKS * step / usual)
        if track.covers:
            logs[:, -1] = LAST_RESORT
        elif grammar.covered and track is grammar.tracks[-1]:
            logs[np.all([path == IDLE for path in paths], 0), -1] = LAST_RESORT
        for place, label in enumerate(states[:-1]):
            allowed = [IDLE, *grammar.together[label]]
            for path in paths:
                logs[~np.isin(path, allowed), place] = -np.inf
        best = viterbi(logs, _change_logs(track, states, usual))
        paths.append(states[best])
        found.append(_runs(states[best], chances[np.arange(count), best], step))
    return Segments.joined(found)


def viterbi(logs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The best state at each step, from logarithms: (steps, states), and (after, before)."""
    if logs.shape[1] == 1:
        return np.zeros(len(logs), int)
    best, states = logs[0].astype(float), np.arange(logs.shape[1])
    sources = np.zeros(logs.shape, np.int32)
    for step in range(1, len(logs)):
        ways = changes + best
        sources[step] = source = ways.argmax(1)
        best = ways[states, source] + logs[step]
    path = [int(best.argmax())]
    for source in sources[:0:-1]:
        path.append(source[path[-1]])
    return np.array(path[::-1])


def _states(evidence: Evidence, track: Track) -> tuple[np.ndarray, np.ndarray]:
    """The track's classes that may be in this video, then IDLE, and the evidence for each."""
    shares = evidence.shares(track.classes)
    shares[:, :-1] *= 1 + FEW / (np.array(track.counts, np.float32) + 1)
    if track.covers:
        shares[:, -1] = 0
    kept = (shares >= OUT_OF_REACH * shares.max(1, keepdims=True)).any(0)
    kept[-1] = True
    return np.append(track.classes, IDLE)[kept], normalised(shares)[:, kept]


def _change_logs(track: Track, states: np.ndarray, usual: float) -> np.ndarray:
    places = {state: place for place, state in enumerate(states.tolist())}
    counts = np.full((len(states), len(states)), UNSEEN)
    totals = np.full(len(states), UNSEEN * len(track.classes))
    for before, after, count in track.changes:
        if before in places:
            totals[places[before]] += count
            if after in places:
                counts[places[after], places[before]] += count
    lengths = np.append(np.array(track.lengths)[np.isin(track.classes, states)], np.inf)
    weights = np.minimum(np.minimum.outer(lengths, lengths) / (BRIEF * usual), 1)
    return np.where(np.eye(len(states)), 0, weights * (np.log(counts / totals) - CHANGE))


def _runs(path: np.ndarray, chances: np.ndarray, step: float) -> Segments:
    cuts = np.r_[0, np.flatnonzero(np.diff(path)) + 1, len(path)]
    scores = np.add.reduceat(chances.astype(float), cuts[:-1]) / np.diff(cuts)
    runs = Segments(np.c_[cuts[:-1], cuts[1:]] * step, path[cuts[:-1]], scores)
    return runs.where(runs.classes != IDLE)
