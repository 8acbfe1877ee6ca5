"""What each `agt` command does with its arguments."""

import os
import sys
from argparse import Namespace
from getpass import getpass
from pathlib import Path
from typing import Any

from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json
from agt.pipeline.settings.config import merged, parse_assignments
from agt.workflow import api


def run(arguments: Namespace) -> None:
    from agt.workflow.commands.run import run

    run(arguments.passed_on, merged(parse_assignments(arguments.set)), arguments.verbose)


def check(arguments: Namespace) -> None:
    from agt.workflow.commands.checking import check

    check(arguments.folder, parse_assignments(arguments.set), arguments.output, arguments.overwrite)


def _options(arguments: Namespace, names: str) -> dict[str, Any]:
    given = {"settings": parse_assignments(arguments.set)} if "set" in arguments else {}
    return given | {name: getattr(arguments, name) for name in names.split()}


def predict(arguments: Namespace) -> None:
    options = _options(arguments, "output threshold device cores crop fps overwrite")
    found = api.predict(arguments.model, arguments.videos, candidates=arguments.all, **options)
    print(f"{len(found)} {'candidates' if arguments.all else 'events'}: {arguments.output}")


def extract(arguments: Namespace) -> None:
    options = _options(arguments, "output cores fps")
    options["settings"] |= {"features.crop": arguments.crop} if arguments.crop else {}
    shards = api.extract(arguments.videos, **options)
    print(f"{len(shards)} shards, {shards['rows'].sum()} rows: {arguments.output}")


def score(arguments: Namespace) -> None:
    from agt.eval.report.text import describe

    options = _options(arguments, "output split protocol tiou rater overwrite")
    print(describe(api.score(arguments.annotations, arguments.detections, **options).attrs))


def summarise(arguments: Namespace) -> None:
    rows = api.summarise(arguments.events, **_options(arguments, "output bin by overwrite"))
    print(f"{len(rows)} rows: {arguments.output}")


def compare(arguments: Namespace) -> None:
    from agt.eval.metrics.comparison import compare
    from agt.eval.report.text import describe_comparison

    try:
        found = compare(*([read_json(path)] for path in arguments.results))
    except ValueError, LookupError, AttributeError:
        raise UserError("Give two map.json files that agt wrote.") from None
    print(describe_comparison(found))


def fetch(arguments: Namespace) -> None:
    from agt.pipeline.dataset.sources.fetch import fetch_thumos14

    password = os.environ.get("AGT_PASSWORD")
    if not password and sys.stdin.isatty():
        password = getpass("The test archive's password, from THUMOS14's organisers: ")
    if not password:
        raise UserError("Set AGT_PASSWORD to the test archive's password, from its organisers.")
    print(f"{fetch_thumos14(Path('data/thumos14'), password, arguments.mirror)} videos are there.")


def demo(arguments: Namespace) -> None:
    from agt.pipeline.dataset.sources.demo import draw_dataset

    folder = Path("data/demo")
    if not folder.exists():
        draw_dataset(folder)
    print(f"{folder} is ready. Next: agt run results/demo/report.html")
