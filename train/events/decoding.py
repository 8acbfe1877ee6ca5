"""Events as the likeliest path through each track's classes, by the evidence and the grammar."""

from typing import NamedTuple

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
BEAM = 32  # of more states than this, a change can come only from the best so many
LEAST = 1e-6
LAST_RESORT = -1e6


class Path(NamedTuple):
    """One track's, at each step."""

    states: np.ndarray  # the classes that may be in this video, then IDLE
    chances: np.ndarray  # (steps, states)
    places: np.ndarray  # of the chosen states


def decode(evidence: Evidence, grammar: Grammar) -> Segments:
    """An event's score is the mean evidence for it. Earlier tracks have the right of way."""
    count = max(1, round(STEPS * evidence.duration / evidence.unit))
    step = evidence.duration / count
    moments = (np.arange(count) + 0.5) * step / evidence.unit
    paths: list[Path] = []
    taken: dict[int, np.ndarray] = {}  # the steps at which each class goes on
    alone = np.zeros(count, bool)  # and those at which a solitary one does
    for track in grammar.tracks:
        states, chances = _states(evidence, track)
        chances = resampled(chances, moments)
        usual = min(track.usual, LONGEST * evidence.unit)
        lengths = np.append(np.array(track.lengths)[np.isin(track.classes, states)], np.inf)
        costs = np.minimum(lengths / (BRIEF * usual), 1)
        logs = np.log(chances.clip(LEAST)) * (LOOKS * step / usual)
        # Or a brief class would be the cheapest way from any class to any other.
        logs[(costs < 1) & ~_in_reach(chances)] = -np.inf
        if track.covers:
            logs[:, -1] = LAST_RESORT
        logs[alone, :-1] = -np.inf
        for place, label in enumerate(states[:-1]):
            for other in taken.keys() & grammar.apart[label]:
                logs[taken[other], place] = -np.inf
        places = viterbi(logs, _change_logs(track, states) * np.minimum.outer(costs, costs))
        paths.append(Path(states, chances, places))
        taken |= {states[place]: places == place for place in np.unique(places)}
        alone |= np.isin(states, grammar.solitary)[places]
    if grammar.covered:
        _fill(paths)
    return Segments.joined(_runs(path, step) for path in paths)


def viterbi(logs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The best state at each step, from logarithms: (steps, states), and (after, before)."""
    if not np.ptp(leaders := logs.argmax(1)) and changes.max() <= changes[leaders[0], leaders[0]]:
        return leaders  # as in most tracks of rare classes
    best, states = logs[0].astype(float), np.arange(logs.shape[1])
    sources, staying = np.zeros(logs.shape, np.int32), changes.diagonal()
    for step in range(1, len(logs)):
        if len(states) <= BEAM:
            source = (changes + best).argmax(1)
        else:
            leading = np.argpartition(-best, BEAM)[:BEAM]
            ways = changes[:, leading] + best[leading]
            source = np.where(staying + best >= ways.max(1), states, leading[ways.argmax(1)])
        sources[step] = source
        best = best[source] + changes[states, source] + logs[step]
    path = [int(best.argmax())]
    for source in sources[:0:-1]:
        path.append(source[path[-1]])
    return np.array(path[::-1])


def _in_reach(shares: np.ndarray) -> np.ndarray:
    return shares >= OUT_OF_REACH * shares.max(1, keepdims=True)


def _states(evidence: Evidence, track: Track) -> tuple[np.ndarray, np.ndarray]:
    """The track's classes that may be in this video, then IDLE, and the evidence for each."""
    shares = evidence.shares(track.classes)
    shares[:, :-1] *= 1 + FEW / (np.array(track.counts, np.float32) + 1)
    if track.covers:
        shares[:, -1] = 0
    best = [int(shares[:, :-1].sum(0).argmax()), len(track.classes)]
    kept = np.union1d(np.flatnonzero(_in_reach(shares).any(0)), best)
    return np.append(track.classes, IDLE)[kept], normalised(shares)[:, kept]


def _change_logs(track: Track, states: np.ndarray) -> np.ndarray:
    places = {state: place for place, state in enumerate(states.tolist())}
    counts = np.full((len(states), len(states)), UNSEEN)
    totals = np.full(len(states), UNSEEN * len(track.classes))
    for before, after, count in track.changes:
        if before in places:
            totals[places[before]] += count
            if after in places:
                counts[places[after], places[before]] += count
    return np.where(np.eye(len(states)), 0, np.log(counts / totals) - CHANGE)


def _fill(paths: list[Path]) -> None:
    """Each stretch where all tracks are idle goes to the class with the most evidence there."""
    idle = np.all([path.states[path.places] == IDLE for path in paths], 0)
    for start, stop in np.flatnonzero(np.diff(np.r_[False, idle, False])).reshape(-1, 2):
        sums = [path.chances[start:stop, :-1].sum(0) for path in paths]
        best = np.argmax([one.max() for one in sums])
        paths[best].places[start:stop] = sums[best].argmax()


def _runs(path: Path, step: float) -> Segments:
    states, chances, places = path
    cuts = np.r_[0, np.flatnonzero(np.diff(places)) + 1, len(places)]
    own = chances[np.arange(len(places)), places].astype(float)
    scores = np.add.reduceat(own, cuts[:-1]) / np.diff(cuts)
    runs = Segments(np.c_[cuts[:-1], cuts[1:]] * step, states[places[cuts[:-1]]], scores)
    return runs.where(runs.classes != IDLE)
