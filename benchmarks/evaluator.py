"""Times the evaluator alone, in process, on generated detections as many as S-CNN's on THUMOS14."""

import time

import numpy as np
from generated import random_segments

from agt.eval.metrics.scoring import score_detections
from agt.pipeline.settings.score import Score

videos = [f"v{index}" for index in range(212)]
labels = random_segments(videos, 3358, 200).assign(ignore=False)
found = random_segments(videos, 23_324, 200, seed=1)
found["score"] = np.random.default_rng(2).random(len(found))
started = time.process_time()
settings = Score(tiou=(0.3, 0.4, 0.5, 0.6, 0.7), bootstrap=0)
score_detections(found, labels, dict.fromkeys(videos), settings)
print(f"{len(found):,} detections at five thresholds: {time.process_time() - started:.2f} CPU-s")
