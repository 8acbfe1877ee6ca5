import ast
import re
import subprocess
import sys
import tomllib

import pytest

from agt.pipeline.digests import PACKAGE
from agt.pipeline.settings.config import flattened
from agt.pipeline.settings.schema import Settings

FORBIDDEN = {
    "pipeline": r"torch|agt\.(workflow|extract|train|eval)",
    "eval": r"torch|agt\.(workflow|extract|train)",
    "extract": r"agt\.(workflow|train|eval)",
    "train": r"agt\.(workflow|extract|eval)",
}


@pytest.mark.parametrize("part", FORBIDDEN)
def test_imports_run_one_way(part):
    imported = set()
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    assert any(name.startswith("agt.pipeline") for name in imported)
    assert [name for name in imported if re.match(FORBIDDEN[part], name)] == []


def in_new_process(code):
    return subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_the_command_starts_without_heavy_imports():
    loaded = in_new_process("import agt.workflow.cli, sys; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "torch", "pydantic"} & set(loaded)


def test_telemetry_is_off():
    code = (
        "import os; os.environ.clear(); import agt.extract.runtimes.openvino.network, mlflow.telemetry.utils as m\n"
        "from openvino.tools.ovc.telemetry_utils import tm\n"
        "print(tm.__name__, m.MLFLOW_DISABLE_TELEMETRY.get(), callable(agt.extract))"
    )
    assert in_new_process(code).split() == ["openvino.tools.ovc.telemetry_stub", "True", "True"]


def test_every_setting_is_documented_and_no_other():
    documented = re.findall(
        r"^\| `([a-z_.1]+)` \|", (PACKAGE / "docs/settings.md").read_text(), re.M
    )
    assert documented == list(flattened(Settings().plain()))


def test_every_package_is_installed_and_none_is_a_heap():
    folders = [
        path.parent
        for part in (*FORBIDDEN, "workflow")
        for path in (PACKAGE / part).rglob("__init__.py")
    ]
    listed = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    assert set(listed) == {
        "agt",
        *(".".join(("agt", *one.relative_to(PACKAGE).parts)) for one in folders),
    }
    assert [one for one in folders if len(list(one.glob("[!_]*.py"))) > 13] == []


def test_the_api_shows_its_signatures_though_pandas_is_imported_late():
    shown = in_new_process(
        "import agt, inspect\n"
        "for name in 'extract', 'predict', 'read_features', 'score', 'summarise':\n"
        "    print(inspect.signature(getattr(agt, name)))"
    )
    assert ["DataFrame" in line for line in shown.splitlines()] == 5 * [True]
