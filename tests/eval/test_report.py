import os
import shutil

import pytest
from making import drifting, found_table, label_table, write_video
from playwright.sync_api import expect, sync_playwright

from agt.eval.metrics.scoring import score_detections
from agt.eval.report.page import write_report
from agt.pipeline.settings.score import Score

EVIL = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    folder = tmp_path_factory.mktemp("report")
    video = write_video(folder / "videos/a #1?.webm", drifting(100), codec="libvpx")
    labels = label_table([("a", 1, 3, "=1+1"), ("a", 6, 8, EVIL), (EVIL, 0, 5, "=1+1")])
    found = found_table(
        [("a", 1, 3, "=1+1", 0.9), ("a", 4, 5, "=1+1", 0.6), ("a", 6, 8, EVIL, 0.2)]
    )
    durations = {"a": 10.0, EVIL: 7.0}
    graph = {
        "segments": [[1, 3], [6, 8]],
        "labels": ["=1+1", EVIL],
        "scores": [0.9, 0.2],
        "edges": [[0.7, 0.3], [0.1, 0.9]],
    }
    write_report(
        folder / "results/report.html",
        EVIL,
        score_detections(found, labels, durations, Score()),
        {
            "params": {"labels.tiers": EVIL},
            "curves": [{"step": 1, "loss": 2}, {"step": 2, "loss": 1}],
        },
        found,
        labels,
        durations,
        {"a": str(video)},
        {"threshold": 0.5, "videos": {"a": graph}},
    )
    with sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=browser, args=["--disable-quic"])
        tab = chromium.new_context(offline=True).new_page()
        faults = []
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on(
            "request", lambda request: request.url.startswith("file:") or faults.append(request.url)
        )
        tab.goto((folder / "results/report.html").as_uri())
        yield tab
        assert faults == []


def test_the_tables_hold_the_scores_and_labels_stay_text(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("h1").inner_text() == EVIL
    assert page.locator(".figures b").all_inner_texts() == ["75.0", "50.0%", "33.3%"]
    rows = [row.split("\t")[:6] for row in page.locator("#classes tr").all_inner_texts()[1:]]
    assert rows == [
        [EVIL, "1", "0", "", "0.0", "100.0"],
        ["=1+1", "2", "2", "50.0", "50.0", "50.0"],
    ]
    expect(page.locator("#graph path")).to_have_count(2)
    expect(page.locator("#curves path")).to_have_count(1)


def test_the_timeline_zooms_and_a_click_plays_that_moment(page):
    kinds = [box.get_attribute("class") for box in page.locator("#timeline rect").all()]
    assert kinds == ["label", "miss", "hit", "false"]
    width = float(page.locator("rect.false").get_attribute("width"))
    page.click("#zoom-in")
    assert float(page.locator("rect.false").get_attribute("width")) == pytest.approx(2 * width)
    page.click("rect.miss")
    page.wait_for_function("player.played.length > 0")
    assert page.evaluate("player.played.start(0)") == pytest.approx(6, abs=0.1)
    page.select_option("#video", index=1)
    expect(page.locator("#timeline rect")).to_have_count(1)
