"""`agt run`: Snakemake with agt's workflow, and a console that shows only what matters."""

import io
import json
import os
import re
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from agt.eval.report.text import describe
from agt.pipeline.digests import PACKAGE
from agt.pipeline.errors import UserError
from agt.pipeline.files import read_json
from agt.workflow.job import CAUSES

PROFILES = PACKAGE / "workflow/profiles"
# With these, what Snakemake says is the point, or the jobs run out of this console's sight.
TALKATIVE = ("-n", "--dry", "-p", "--printshellcmds", "--profile", "--executor", "-e", "-h")


def run(words: list[str], settings: dict[str, Any], verbose: bool) -> None:
    from snakemake.cli import main

    for place, word in enumerate(words[:-1]):
        if word == "--profile" and (shipped := PROFILES / words[place + 1]).is_dir():
            words[place + 1] = str(shipped)
    if not any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in words):
        words += ["--cores", "all"]
    os.environ["AGT_SET"] = json.dumps(settings, default=str)  # --config turns values to text
    words = [Path(w).as_posix() if re.match(r"(\.[\\/])?results[\\/]", w) else w for w in words]
    ours = [
        "--snakefile",
        PROFILES.with_name("Snakefile"),
        "--workflow-profile",
        PROFILES / "default",
    ]
    arguments, targets = (
        [*map(str, ours), *words],
        [Path(w) for w in words if w.startswith("results/")],
    )
    if verbose or not targets or any(word.startswith(TALKATIVE) for word in words):
        main(arguments)
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(said := io.StringIO()):
        os.environ[CAUSES] = str(causes := Path(scratch, "causes"))
        try:
            main(arguments)
        except SystemExit as ending:
            if isinstance(ending.code, str):  # planning's own message
                raise UserError(ending.code) from None
            if ending.code:
                raise UserError(_cause(causes, said.getvalue())) from None
    _finish(targets, said.getvalue())


def _cause(causes: Path, said: str) -> str:
    if not causes.exists():  # a job was killed from outside, or Snakemake refused the command
        return "\n".join(said.strip().splitlines()[-25:])
    logs = re.findall(r"log: (.+) \(check log", said)
    return "\n".join(
        [*(f"Failed: {log}" for log in dict.fromkeys(logs)), causes.read_text("utf-8").strip()]
    )


def _finish(targets: list[Path], said: str) -> None:
    if "Nothing to be done" in said:
        print("Nothing to be done.")
    elif "(100%) done" not in said:  # an option such as --summary, which ran no job
        return print(said, end="", file=sys.stderr)
    for target in targets:
        if target.name == "table.md":
            print(f"\n{target.read_text('utf-8')}")
        elif target.name in ("map.json", "report.html"):
            print(f"\n{describe(scores := read_json(target.with_name('map.json')))}")
            if link := scores.get("runs_url"):
                print(f"All runs, while `mlflow ui` is running: {link}")
        print(target)
