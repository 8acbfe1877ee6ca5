"""What each `agt` command does with its arguments."""

import json
import os
import sys
from argparse import Namespace
from getpass import getpass
from pathlib import Path

from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json
from agt.pipeline.settings.config import Config, merged, parse_assignments
from agt.workflow import api
from agt.workflow.liveness import clear_dead_locks

HERE = Path(__file__).parent


def run(arguments: Namespace) -> None:
    """Become Snakemake, so that signals and the exit status are its own."""
    clear_dead_locks()
    words = list(arguments.passed_on)
    for place, word in enumerate(words[:-1]):
        if word == "--profile" and (shipped := HERE / "profiles" / words[place + 1]).is_dir():
            words[place + 1] = str(shipped)
    if not any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in words):
        words += ["--cores", "all"]
    if settings := merged(parse_assignments(arguments.set)):
        os.environ["AGT_SET"] = json.dumps(settings, default=str)  # --config turns values to text
    ours = ["--snakefile", HERE / "Snakefile", "--workflow-profile", HERE / "profiles" / "default"]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *map(str, ours), *words])


def check(arguments: Namespace) -> None:
    from agt.pipeline.dataset.check import check_dataset
    from agt.pipeline.dataset.load import load_dataset
    from agt.pipeline.dataset.splits import pins_file

    folder = arguments.folder
    settings = Config(folder, parse_assignments(arguments.set)).settings()
    dataset = load_dataset(folder, settings, pins_file(folder.absolute().name))
    print(check_dataset(dataset, settings))
    if count := len({*dataset.problems.errors, *dataset.problems.unreadable}):
        raise UserError(f"{count} error(s) must be put right before {folder} can be used.")


def predict(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("threshold", "device", "cores")}
    given = arguments.model, arguments.videos, arguments.output
    found = api.predict(*given, candidates=arguments.all, **options)
    print(f"{len(found)} {'candidates' if arguments.all else 'events'}: {arguments.output}")


def extract(arguments: Namespace) -> None:
    settings = parse_assignments(arguments.set)
    shards = api.extract(arguments.videos, arguments.output, settings, cores=arguments.cores)
    print(f"{len(shards)} shards, {shards['rows'].sum()} rows: {arguments.output}")


def score(arguments: Namespace) -> None:
    from agt.eval.report.text import describe

    options = {name: getattr(arguments, name) for name in ("split", "protocol", "tiou")}
    given = arguments.annotations, arguments.detections, arguments.output
    print(describe(api.score(*given, settings=parse_assignments(arguments.set), **options).attrs))


def compare(arguments: Namespace) -> None:
    from agt.eval.metrics.comparison import compare
    from agt.eval.report.text import describe_comparison

    try:
        found = compare(*([read_json(path)] for path in arguments.results))
    except (ValueError, LookupError, AttributeError):
        raise UserError("Give two map.json files that agt wrote.") from None
    print(describe_comparison(found))


def fetch(arguments: Namespace) -> None:
    from agt.workflow.fetch import fetch_thumos14

    password = os.environ.get("AGT_PASSWORD")
    if not password and sys.stdin.isatty():
        password = getpass("The test archive's password, from THUMOS14's organisers: ")
    if not password:
        raise UserError("Set AGT_PASSWORD to the test archive's password, from its organisers.")
    print(f"{fetch_thumos14(Path('data/thumos14'), password, arguments.mirror)} videos are there.")


def demo(arguments: Namespace) -> None:
    from agt.workflow.demo import draw_dataset

    folder = Path("data/demo")
    if not folder.exists():
        draw_dataset(folder)
    print(f"{folder} is ready. Next: agt run results/demo/report.html")
