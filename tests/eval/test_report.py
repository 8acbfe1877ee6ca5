import shutil

import numpy as np
import pandas as pd
import pytest
from making import drifting, found_table, label_table, write_video
from playwright.sync_api import expect

from agt.eval.metrics.scoring import score_detections
from agt.eval.report.page import write_report
from agt.eval.unsure import least_sure
from agt.pipeline.settings.score import Score

EVIL = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
CURVES = [{"step": step, "loss": 9 / step, "validation_mAP": 0.92} for step in (10, 70, 130)]
TRAINING = {"params": {"labels.tiers": EVIL}, "curves": CURVES}
NO_GRAPHS = {"threshold": 0.5, "videos": {}}
CLASSES = [f"place_ingredient_{number:02}_into_bowl" for number in range(17)]


@pytest.fixture
def browse(chromium):
    """Opens a page offline. The test fails if it logs, throws or asks for anything but a file."""
    contexts, faults = [], []

    def open_page(path, width=1366, quiet=True, **options):
        size = {"width": width, "height": 768}
        contexts.append(chromium.new_context(offline=True, viewport=size, **options))
        tab = contexts[-1].new_page()
        if quiet:
            tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on(
            "request", lambda one: one.url.startswith(("file:", "blob:")) or faults.append(one.url)
        )
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def report(path, found, labels, durations, files=(), training=TRAINING, graphs=NO_GRAPHS, unsure=None, **options):  # fmt: skip
    options = {"events": found[found["score"] >= 0.5]} | options
    scores = score_detections(found, labels, durations, Score(bootstrap=50), **options)
    given = scores, training, found, labels, durations, dict(files), graphs
    write_report(path, EVIL, *given, unsure=unsure, **options)
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "videos/a #1?.webm"
    return write_video(path, drifting(100), codec="libvpx")


@pytest.fixture(scope="module")
def small(video):
    labels = label_table([("a", 1, 3, "=1+1"), ("a", 6, 8, EVIL), (EVIL, 0, 5, "=1+1")])
    found = found_table(
        [("a", 1, 3, "=1+1", 0.9), ("a", 4, 5, "=1+1", 0.6), ("a", 6, 8, EVIL, 0.2)]
    )
    graph = {
        "segments": [[1, 3], [6, 8]],
        "labels": ["=1+1", EVIL],
        "scores": [0.9, 0.2],
        "edges": [[0.7, 0.3], [0.1, 0.9]],
    }
    path, graphs = video.parents[1] / "results/report.html", NO_GRAPHS | {"videos": {"a": graph}}
    return report(path, found, labels, {"a": 10.0, EVIL: 7.0}, {"a": video}, graphs=graphs)


@pytest.fixture(scope="module")
def crowded(video):
    """17 long names in each of four videos; video n gives its first 2n actions the next name."""
    rows = [(f"v{n}", k / 2, k / 2 + 0.5, name) for n in range(4) for k, name in enumerate(CLASSES)]
    found = found_table(
        [(*row[:3], CLASSES[n % 17 + (n % 17 < 2 * (n // 17))], 0.9) for n, row in enumerate(rows)]
    )
    edges = np.full((40, 40), 0.01) + np.diag(np.linspace(0.4, 0.02, 39), 1) + 0.5 * np.eye(40)
    graph = {
        "segments": [[n / 5, n / 5 + 1] for n in range(40)],
        "labels": (CLASSES * 3)[:40],
        "scores": np.linspace(0.9, 0.1, 40).tolist(),
        "edges": edges.tolist(),
    }
    durations = {f"v{n}": 10.0 for n in range(4)}
    path, graphs = video.parents[1] / "crowded.html", NO_GRAPHS | {"videos": {"v3": graph}}
    files = dict.fromkeys(durations, video)
    return report(path, found, label_table(rows), durations, files, graphs=graphs)


def cells(page, rows):
    return page.locator(rows).evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0].trim()))"
    )


def colours(page):
    return [box.get_attribute("class") for box in page.locator("#timeline rect").all()]


def test_the_tables_hold_the_scores_and_labels_stay_text(browse, small):
    page = browse(small)
    assert page.evaluate("window.ran") is None
    assert page.locator("h1").inner_text() == EVIL
    assert page.locator(".figures b").all_inner_texts() == [
        "75.0",
        "20.0",
        "78.6%",
        "50.0%",
        "33.3%",
    ]
    assert "needs 3 test videos with actions, not 2" in page.inner_text(".figures")
    assert cells(page, "#classes tbody tr") == [
        ["=1+1", "50.0", "2", "50.0", "50.0", "40.0", "0:07", "-57%"],
        [EVIL, "100.0", "1", "", "0.0", "0.0", "0:02", "-100%"],
    ]
    assert cells(page, "#frames tr")[0] == ["accuracy", "52.9"]
    dots = page.locator("#times title").all_text_contents()
    assert len(dots) == 3 and "=1+1 in a: labelled 2\xa0s, predicted 3\xa0s" in dots


def test_the_timeline_zooms_and_a_click_plays_that_moment(browse, small):
    page = browse(small)
    assert colours(page) == ["label", "hit", "false", "miss"]
    assert page.locator("#timeline .inside").all_text_contents() == ["0.90", "0.60"]
    width = float(page.locator("#timeline .false").get_attribute("width"))
    page.click("#zoom-in")
    assert float(page.locator("#timeline .false").get_attribute("width")) == pytest.approx(
        2 * width
    )
    page.click("#timeline .miss")
    page.wait_for_function("player.played.length > 0")
    assert page.evaluate("player.played.start(0)") == pytest.approx(6, abs=0.1)
    page.click("#next")
    assert colours(page) == ["miss"]
    expect(page.locator("#dock")).to_be_hidden()


def test_the_timeline_works_by_keyboard(browse, small):
    page = browse(small)
    page.focus("#zoom-all")
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text("#detail") == "Event =1+1, 0:04 to 0:05, score 0.60, false: background"
    page.keyboard.press("ArrowUp")
    assert page.inner_text("#detail").endswith("0:06 to 0:08, missed: score too low")
    width = page.locator(".chosen").bounding_box()["width"]
    page.keyboard.press("+")
    assert page.locator(".chosen").bounding_box()["width"] == pytest.approx(2 * width, abs=4)
    page.keyboard.press("Enter")
    page.wait_for_function("player.played.length > 0")
    assert page.evaluate("player.played.start(0)") == pytest.approx(6, abs=0.1)
    page.keyboard.press("Escape")
    assert page.evaluate("player.paused && dock.hidden")


@pytest.mark.parametrize("width", [390, 1366])
def test_the_player_opens_in_the_window_clear_of_the_click(browse, crowded, width):
    page = browse(crowded, width)
    for place in (0, -1):
        page.locator("#timeline [data-bar]").nth(place).click()
        page.wait_for_function("!player.paused && player.readyState")
        expect(page.locator("#player")).to_be_in_viewport(ratio=1)
        page.locator(".chosen").click(trial=True, timeout=5000)  # fails if it is covered
        page.click("#close")


def test_a_right_click_a_drag_or_a_swipe_plays_nothing(browse, crowded):
    page = browse(crowded, has_touch=True)
    page.click("#zoom-in")
    page.locator("#timeline [data-bar]").nth(3).click(button="right")
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(600, 400, steps=3)
    page.mouse.up()
    assert page.evaluate("from") > 2.5
    fingers = page.context.new_cdp_session(page)
    for path in ([(600, 400), (650, 400), (700, 400)], [(600, 500), (600, 470), (600, 440)]):
        for kind, (x, y) in zip(("touchStart", "touchMove", "touchMove"), path, strict=True):
            fingers.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            )
        fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("scrollY > 0")
    assert page.evaluate("dock.hidden && !player.src")
    page.locator("#timeline [data-bar]").nth(3).click()
    expect(page.locator("#player")).to_be_visible()


def test_after_back_the_list_and_the_timeline_agree(browse, crowded, small):
    page = browse(crowded)
    page.select_option("#video", "v1")
    page.goto(small.as_uri())
    page.go_back()
    expect(page.locator("#video")).to_have_value("v1")
    assert page.inner_text("#graph-video") == "v1"
    assert colours(page).count("false") == 2


def test_videos_sort_by_mistakes_and_classes_by_ap(browse, crowded):
    page = browse(crowded)
    assert page.locator("#video option").all_inner_texts()[::3] == [
        "v3: 6 of 17 missed, 6 false",
        "v0: 0 of 17 missed, 0 false",
    ]
    page.select_option("#order", "name")
    expect(page.locator("#video")).to_have_value("v0")
    rising = [float(row[1]) for row in cells(page, "#classes tbody tr")]
    assert rising == sorted(rising) and rising[0] < rising[-1]
    page.click("#classes th >> text=AP")
    assert [float(row[1]) for row in cells(page, "#classes tbody tr")] == rising[::-1]
    page.click("#classes th >> text=class")
    assert [row[0] for row in cells(page, "#classes tbody tr")] == CLASSES


def test_the_confusion_matrix_and_the_kinds_say_what_went_wrong(browse, crowded):
    page = browse(crowded)
    told = page.locator("#confusion rect title").all_text_contents()
    assert len(told) == 18 * 18
    assert told[:2] == [
        f"{CLASSES[0]} as {CLASSES[0]}, 0.5\xa0s (25%)",
        f"{CLASSES[0]} as {CLASSES[1]}, 1.5\xa0s (75%)",
    ]
    assert told[-1] == "(nothing) as (nothing), 6\xa0s (100%)"
    for table in ("#false", "#miss"):
        rows = cells(page, f"{table} tr")[1:]
        assert {kind: count for kind, count, _ in rows if count != "0"} == {"wrong label": "12"}
        assert page.locator(f"{table} small").count() == len(rows)  # each kind is explained
        bars = page.locator(f"{table} i").evaluate_all(
            "bars => bars.map(bar => bar.offsetWidth > 0)"
        )
        assert bars == [count != "0" for _, count, _ in rows]


def test_averages_and_curves_say_what_they_are(browse, crowded):
    page = browse(crowded)
    assert [row[0] for row in cells(page, "#headline .counts")] == [
        "0.3",
        "0.4",
        "0.5",
        "0.6",
        "0.7",
    ]
    assert [row[0] for row in cells(page, "#headline .aside")] == [
        "0.1 not averaged",
        "0.2 not averaged",
    ]
    assert cells(page, "#headline .total")[0][0] == "average, 0.3 to 0.7"
    assert page.locator("#validation .y").all_text_contents() == [
        "0",
        "20",
        "40",
        "60",
        "80",
        "100",
    ]
    assert (
        "tIoU 0.1 to 0.7. The headline is of the test videos, over 0.3 to 0.7"
        in page.inner_text("#validation-note")
    )
    for marks in ("#loss .x", "#loss .y", "#times .x", "#times .y", "#timeline .tick"):
        assert page.locator(marks).count() >= 4


def test_the_graph_shows_a_few_edges_with_whole_names_and_a_key(browse, crowded):
    page = browse(crowded)
    assert page.inner_text("#queries h2") == "Action query graph: v3"
    assert "the thickest is 41% of that query's attention" in page.inner_text("#graph-key")
    edges = page.locator("#graph .edge").all_text_contents()
    assert len(edges) == 8
    assert edges[0] == f"{CLASSES[0]}, 0.90 gives 41% of its attention to {CLASSES[1]}, 0.88"
    assert "…" not in page.text_content("#graph")


@pytest.mark.parametrize("width", [390, 1366])
def test_everything_can_be_read_at_both_sizes(browse, crowded, width):
    page = browse(crowded, 1756 - width)
    page.set_viewport_size({"width": width, "height": 768})
    page.wait_for_function(
        'document.querySelector(\'#timeline line[x1="0"]:not([y1="16"])\').x2.baseVal.value === timeline.clientWidth'
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    hiding = (
        "e => getComputedStyle(e).overflowY !== 'visible' && e.scrollHeight > e.clientHeight + 1"
    )
    assert (
        page.locator("body *:not(svg, svg *)").evaluate_all(f"all => all.filter({hiding}).length")
        == 0
    )
    heights = "all => all.map(one => one.getBoundingClientRect().height)"
    assert max(page.locator("#classes td").evaluate_all(heights)) < 40
    assert max(page.locator("#classes th").evaluate_all(heights)) < 40
    texts = page.locator("svg text").evaluate_all(
        """all => all.map(text => {
            const [own, whole] = [text, text.ownerSVGElement].map(one => one.getBoundingClientRect());
            const size = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getCTM().a, text.getCTM().b);
            return [size, own.left >= whole.left - 1 && own.right <= whole.right + 1];
        })"""
    )
    assert min(size for size, _ in texts) >= 11 and all(inside for _, inside in texts)
    assert page.locator("#timeline .name").count() == 17
    if width == 1366:
        expect(page.locator("#timeline")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_colour_schemes_have_contrast(browse, small, scheme):
    page = browse(small, color_scheme=scheme)

    def luminance(selector, style):
        text = page.locator(selector).first.evaluate(f"one => getComputedStyle(one).{style}")
        red_green_blue = np.array(text[4:-1].split(","), float) / 255
        return ((red_green_blue + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    ground = luminance("body", "backgroundColor")
    assert (ground < 0.1) == (scheme == "dark")
    ratios = [
        luminance(*ink) / ground
        for ink in [("h1", "color"), (".note", "color"), ("svg text", "fill")]
    ]
    ratios += [
        luminance(".inside", "fill") / luminance(f"#timeline .{bar}", "fill")
        for bar in ("hit", "false")
    ]
    assert min(max(ratio, 1 / ratio) for ratio in ratios) >= 4.5


def test_a_moved_report_says_where_it_looks_and_takes_the_file(browse, small, video, tmp_path):
    page = browse(shutil.copy(small, tmp_path / "moved.html"), quiet=False)
    page.click("#timeline .miss")
    expect(page.locator("#lost")).to_contain_text("looks for it at ../videos/a #1?.webm, starting")
    page.set_input_files("#lost input", video)
    page.wait_for_function("player.played.length > 0")
    assert page.evaluate("player.played.start(0)") == pytest.approx(6, abs=0.1)


def test_unlabelled_time_is_shaded_and_its_events_are_not_judged(browse, tmp_path):
    ignored = label_table([("half", 20, 30, "Ambiguous")]).assign(ignore=True)
    labels = pd.concat([label_table([("half", 40, 60, "a")]), ignored])
    found = found_table(
        [("half", 21, 25, "a", 0.8), ("half", 42, 70, "a", 0.9), (EVIL, 61, 66, "b", 0.51)]
    )
    durations, labelled = {"half": 100.0, EVIL: 100.0}, {"half": [(0, 50)], EVIL: []}
    unsure = least_sure(found, 0.5, durations, labelled=labelled)
    page = browse(
        report(tmp_path / "r.html", found, labels, durations, unsure=unsure, labelled=labelled)
    )
    assert (
        page.inner_text("#scope")
        == "Tested on 1 video (labelled parts only), 1 instance; also 1 unlabelled video"
    )
    assert page.locator(".figures b").all_inner_texts()[-2:] == ["100.0%", "100.0%"]
    assert colours(page) == ["shade", "shade", "unchecked", "label", "hit", "unchecked"]
    shade, hit = (
        page.locator(f"#timeline .{name}").last.bounding_box() for name in ("shade", "hit")
    )
    assert shade["x"] == pytest.approx(hit["x"] + hit["width"], abs=1)
    page.locator("#unsure button").first.click()
    expect(page.locator("#video")).to_have_value(EVIL)
    assert colours(page) == ["shade", "unchecked"]
    assert page.evaluate("[from, to, window.ran]") == [60, 80, None]


def test_a_cross_validation_shows_each_fold_and_the_events_that_it_is_given(browse, tmp_path):
    labels = label_table([(video, 0, 4, "a") for video in "uv"])
    found = found_table([("u", 0, 4, "a", 0.3), ("v", 5, 9, "a", 0.6), ("v", 0, 4, "a", 0.4)])
    events = found_table([("u", 0, 3.5, "a", 0.3)])
    training = [
        TRAINING | {"videos": [v], "scores": score_detections(found[found["video"] == v], labels[labels["video"] == v], {v: 9}, Score())}
        for v in "uv"
    ]  # fmt: skip
    graphs = [{"threshold": value, "videos": {}} for value in (0.25, {"a": 0.7, "b": 0.8})]
    given = found, labels, {"u": 9.0, "v": 9.0}, {}, training, graphs
    page = browse(report(tmp_path / "r.html", *given, events=events, groups={"v": "mouse 2"}))
    assert page.locator(".figures b").all_inner_texts()[-2:] == ["100.0%", "50.0%"]
    assert cells(page, "#folds tr")[1:] == [
        ["fold 1", "1", "100.0", "", "", "0.25"],
        ["fold 2", "1", "50.0", "", "", "0.70 to 0.80"],
    ]
    assert page.inner_text("#detail") == "v, 0:09 long, group mouse 2, predicted by fold 2"
    assert page.locator("#loss path").count() == page.locator("#fold-keys i").count() == 2


def test_a_model_that_finds_nothing_has_a_report(browse, tmp_path):
    given = found_table([]), label_table([("u", 0, 4, "a")]), {"u": 9.0, "v": 3.0}
    page = browse(report(tmp_path / "r.html", *given, training={"params": {}, "curves": []}))
    assert page.locator(".figures b").all_inner_texts() == ["0.0", "0.0", "100.0%", "0.0%", "0.0%"]
    page.click("#next")
    assert "no labels or events" in page.text_content("#timeline")


def test_two_thousand_videos_open_in_two_seconds(browse, tmp_path):
    rng = np.random.default_rng(0)
    names, start = [f"video {n}" for n in range(2000)], np.tile(np.arange(20) * 10.0, 2000)
    columns = np.repeat(names, 20), start, start + 6, rng.integers(100, size=len(start)).astype(str)
    labels = label_table(list(zip(*columns, strict=True)))
    found = labels.assign(end=start + rng.uniform(1, 9, len(start)), score=0.9).drop(
        columns="ignore"
    )
    page = browse(report(tmp_path / "r.html", found, labels, dict.fromkeys(names, 200.0)))
    session = page.context.new_cdp_session(page)
    # The page's own processor time, which other work on the machine does not change.
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.reload()
    page.evaluate("new Promise(requestAnimationFrame)")
    spent = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
    assert 0 < spent["TaskDuration"] < 2
    assert page.locator("#video option").count() == 2000
    assert page.locator("#classes tbody tr:visible").count() == 25
    page.click("text=Show all 100 rows")
    assert page.locator("#classes tbody tr:visible").count() == 100
