"""Times the scores by time, a summary and the report, on 2,000 generated videos of five minutes."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from generated import random_segments
from playwright.sync_api import sync_playwright

from agt.eval.metrics.frames import score_frames
from agt.eval.metrics.scoring import score_detections
from agt.eval.report.page import write_report
from agt.eval.summary import summarise
from agt.pipeline.settings.score import Score


def timed(function, *arguments, **options):
    started = time.process_time()
    function(*arguments, **options)
    print(f"{function.__name__}: {time.process_time() - started:.1f} CPU-s")


durations = {f"v{index}": 300.0 for index in range(2000)}
labels = random_segments(list(durations), 60_000, 280).assign(ignore=False)
found = random_segments(list(durations), 240_000, 280, seed=1)
found["score"] = np.random.default_rng(2).random(len(found))
events = found[found["score"] > 0.75]
timed(score_frames, events, labels, durations)
timed(summarise, events, durations, bin_seconds=60)
scores = score_detections(found, labels, durations, Score(bootstrap=0), events=events)
with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    path, training = Path(folder, "report.html"), {"params": {}, "curves": []}
    given = scores, training, found, labels, durations, {}, {"videos": {}}
    timed(write_report, path, "generated", *given, events=events)
    tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    tab.goto(path.as_uri())
    tab.evaluate("new Promise(requestAnimationFrame)")
    spent = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
    print(f"{path.stat().st_size / 1e6:.1f} MB, opened in {spent['TaskDuration']:.1f} CPU-s")
