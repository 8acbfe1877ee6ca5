"""How often the 95% intervals hold the truth, on simulated test sets of a few videos.

Videos differ in difficulty, and two equally good detectors err independently on each. The truth
is the average mAP on 4,000 such videos, and the detectors' true difference is zero.
The argument is the number of actions in a video.
"""

import sys

import numpy as np
import pandas as pd

from agt.eval.metrics.bootstrap import Units, interval
from agt.eval.metrics.precision import mean_average_precision
from agt.eval.metrics.protocols import rank_segments

ACTIONS, CLASSES, TRIALS, RESAMPLINGS = int(sys.argv[1]), 5, 400, 500
rng = np.random.default_rng(0)


def test_set(count):
    names = [f"v{number}" for number in range(count)]
    start = np.tile(10.0 * np.arange(ACTIONS), count)
    label = rng.integers(CLASSES, size=len(start))
    columns = {"video": np.repeat(names, ACTIONS), "start": start, "end": start + 6, "label": label}
    labels = pd.DataFrame(columns).assign(ignore=False)
    difficulty = rng.normal(0, 0.5, count)
    return names, labels, [detect(labels, difficulty + rng.normal(0, 0.3, count)) for _ in "ab"]


def detect(labels, difficulty):
    noise = np.exp(difficulty).repeat(ACTIONS)
    shifts = rng.normal(size=(2, len(labels))) * noise
    wrong = rng.random(len(labels)) < 0.15 * noise
    return labels.assign(
        start=labels["start"] + shifts[0],
        end=labels["end"] + shifts[1],
        label=(labels["label"] + wrong) % CLASSES,
        score=rng.normal(size=len(labels)) - wrong - abs(shifts).mean(0),
    )


def average_map(found, labels, names, weights=None):
    ranked = rank_segments(found, labels, names, [0.3, 0.5, 0.7])
    return mean_average_precision(ranked, weights).mean(1)


names, labels, (found, _) = test_set(4000)
truth = average_map(found, labels, names)[0]
print(f"True average mAP {100 * truth:.1f}. Percent of {TRIALS} intervals that hold the truth:")
print("videos  mAP: plain widened  difference: plain widened")
for count in (2, 3, 4, 5, 8, 15, 30):
    held = []
    for _ in range(TRIALS):
        names, labels, pair = test_set(count)
        weights = Units.of(names, {}, names).resamplings(RESAMPLINGS)
        first, second = (average_map(found, labels, names, weights) for found in pair)
        for samples, value in ((first, truth), (second - first, 0)):
            both = np.quantile(samples, [0.025, 0.975]), interval(samples, count, lowest=-1)
            held += [low <= value <= high for low, high in both]
    print(
        "{:6} {:11.0f} {:7.0f} {:18.0f} {:7.0f}".format(
            count, *100 * np.reshape(held, (-1, 4)).mean(0)
        ),
        flush=True,
    )
