"""The `agt` command: its arguments. `commands.console` does the rest."""

import argparse
import logging
import sys
from pathlib import Path

from agt.pipeline.errors import reported


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("agt", description="Find what happens, and when, in video.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, settings: bool = False) -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if settings:
            one.add_argument(
                "--set",
                action="extend",
                nargs="+",
                default=[],
                metavar="KEY=VALUE",
                help="change a setting, such as features.size=112",
            )
        return one

    def videos(one: argparse.ArgumentParser) -> None:
        one.add_argument("videos", nargs="+", type=Path, metavar="VIDEO", help="a file or a folder")
        one.add_argument("--cores", type=int, help="how many to use; all by default")
        one.add_argument("--fps", type=float, help="the rate of raw streams and folders of frames")
        one.add_argument("--crop", metavar="X,Y,W,H", help="the part of the picture, in pixels")

    def output(one: argparse.ArgumentParser, summary: str, default: str | None = None) -> None:
        summary += f"; {default} by default" if default else ""
        one.add_argument("-o", "--output", type=Path, default=default, help=summary)
        one.add_argument("--overwrite", action="store_true", help="replace it, whatever it holds")

    run = command("run", "run the workflow, such as: agt run results/NAME/report.html", True)
    run.epilog = "Targets, and options such as --cores and --dry-run, go to Snakemake."
    run.add_argument("--verbose", action="store_true", help="show all that Snakemake says")

    check = command("check", "list a dataset's problems, and describe it", True)
    check.add_argument("folder", type=Path, help="data/NAME")
    output(check, "a CSV for the labels as they were read")

    predict = command("predict", "find the events in new videos")
    predict.add_argument("model", type=Path, help="results/NAME/model.pt")
    videos(predict)
    output(predict, ".csv, .json, .boris, .eaf (ELAN), .srt, .vtt or .mp4", "detections.csv")
    choice = predict.add_mutually_exclusive_group()
    choice.add_argument("--all", action="store_true", help="every candidate, however unlikely")
    choice.add_argument("--threshold", type=float, help="as events, the candidates from this score")
    predict.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")

    extract = command("extract", "write features as Parquet shards", True)
    videos(extract)
    extract.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")

    score = command("score", "score any tool's detections", True)
    score.add_argument("--annotations", type=Path, required=True, help="a dataset folder or a file")
    score.add_argument(
        "--detections",
        type=Path,
        required=True,
        help="CSV, JSON or THUMOS text, or a second rater's labels",
    )
    score.add_argument("--rater", help="the second rater, where the detections have several")
    score.add_argument("--split", choices=["train", "validation", "test", "all"])
    score.add_argument(
        "--protocol", help="activitynet, thumos14-toolkit, charades-localize, epic100"
    )
    score.add_argument("--tiou", type=float, nargs="+", metavar="T")
    output(score, "where to write map.json")

    summarise = command("summarise", "total each class's time, bouts and latency", True)
    summarise.add_argument("events", type=Path, help="a file of events or labels, or a dataset")
    summarise.add_argument("--bin", type=float, metavar="SECONDS", help="also by stretch of time")
    summarise.add_argument("--by", choices=["video", "group"], default="video")
    output(summarise, "a CSV", "summary.csv")

    compare = command("compare", "say whether two results really differ")
    compare.add_argument("results", type=Path, nargs=2, metavar="MAP_JSON")

    fetch = command("fetch", "download THUMOS14; the password is asked for, or is AGT_PASSWORD")
    fetch.add_argument("benchmark", choices=["thumos14"])
    fetch.add_argument("--mirror", metavar="URL", help="a folder that holds the same four archives")

    command("demo", "draw a small dataset into data/demo")
    return top


def main() -> None:
    top = parser()
    arguments, arguments_left = top.parse_known_args()
    if arguments_left and arguments.command != "run":
        top.error(f"unrecognised arguments: {' '.join(arguments_left)}")
    arguments.passed_on = arguments_left
    # --set takes several values, so it may have swallowed the paths after it.
    if arguments.command == "run":
        arguments.passed_on[:0] = [word for word in arguments.set if word.startswith("results/")]
        arguments.set = [word for word in arguments.set if not word.startswith("results/")]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("agt")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler(sys.stderr))
    log.propagate = False
    with reported(log):
        from agt.workflow.commands import console

        getattr(console, arguments.command)(arguments)
