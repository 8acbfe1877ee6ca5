"""Layering the settings: defaults, preset, config.yaml, experiment, command line."""

import difflib
import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agt.pipeline.digests import digest
from agt.pipeline.errors import UserError
from agt.pipeline.settings.presets import ABLATIONS, PRESETS
from agt.pipeline.settings.schema import Settings
from agt.pipeline.settings.yaml_text import parse_yaml
from agt.pipeline.tables.cells import read_text

Values = dict[str, Any]
RESERVED = ("features", "logs", "submission", "crops", "cross-validation")  # in a run's folder


def flattened(values: Mapping[str, Any], prefix: str = "") -> Values:
    """{"train": {"lr": 1}} as {"train.lr": 1}."""
    flat: Values = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def merged(*layers: Mapping[str, Any]) -> Values:
    """Later layers win, key by key. Keys may be nested or dotted."""
    tree: Values = {}
    for layer in layers:
        for key, value in flattened(layer).items():
            if value is None and key in Settings.model_fields and key != "preset":
                continue  # a section whose lines are all commented out
            *parents, name = key.split(".")
            branch = tree
            for parent in parents:
                if not isinstance(branch.get(parent), dict):
                    branch[parent] = {}
                branch = branch[parent]
            branch[name] = value
    return tree


def validated(*layers: Mapping[str, Any]) -> Settings:
    """The layers, over the defaults of the preset that they name."""
    chosen = merged(*layers)
    preset = PRESETS.get(str(chosen.get("preset")))
    defaults = preset.defaults(chosen.get("recipe", "default")) if preset else {}
    if "features.mode" in flattened(chosen):  # which the paper's features would override
        defaults = {key: value for key, value in defaults.items() if key != "features"}
    # A layer that gives a rate also undoes an earlier layer's step, which would win over it.
    undoing = (
        {"features.frame_step": None} | layer if "features.fps" in layer else layer
        for layer in map(flattened, layers)
    )
    try:
        return Settings.model_validate(merged(defaults, *undoing))
    except ValidationError as failure:
        raise UserError("\n".join(dict.fromkeys(map(_explained, failure.errors())))) from None


def _explained(error: Any) -> str:
    key = ".".join(map(str, error["loc"][:2]))
    if error["type"] != "extra_forbidden":
        reason = error["msg"].removeprefix("Value error, ")
        given = "" if isinstance(error["input"], dict) else f" is {error['input']!r}"
        return f"The setting {key}{given}: {reason}." if key else f"In the settings, {reason}."
    if isinstance(error["input"], dict):
        key = next(iter(flattened(error["input"], f"{key}.")), key)
    known = list(flattened(Settings().plain()))
    same_ending = [name for name in known if name.endswith(f".{key.rpartition('.')[2]}")]
    nearest = difflib.get_close_matches(key, same_ending or known, n=1, cutoff=0)
    return f"There is no setting {key}. Did you mean {nearest[0]}?"


def parse_assignments(assignments: Iterable[str]) -> Values:
    """`--set` arguments, KEY=VALUE, with each value in YAML."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, such as train.lr=0.001, not {assignment!r}.")
        values[key] = parse_yaml(text, f"--set {key}")
    return values


class Config:
    """One dataset's settings, experiments and sweeps."""

    def __init__(self, folder: Path, overrides: Mapping[str, Any] | None = None) -> None:
        self.path = folder / "config.yaml"
        if (folder / "config.yml").exists():
            raise UserError(f"Rename {folder / 'config.yml'} to config.yaml.")
        own = (parse_yaml(read_text(self.path), self.path) if self.path.exists() else None) or {}
        if not isinstance(own, dict):
            raise UserError(f"{self.path} must hold lines of `key: value`.")
        named = own.pop("experiments", None) or {}
        if not isinstance(named, dict) or not all(
            isinstance(one, dict | None) for one in named.values()
        ):
            raise UserError(f"In {self.path}, each name under experiments must hold settings.")
        named = {str(name): dict(values or {}) for name, values in named.items()}
        self.experiments: dict[str, Values] = {"paper": {"recipe": "paper"}} | ABLATIONS | named
        name = folder.absolute().name
        self.own = merged({"preset": name if name in PRESETS else None}, own)
        self.overrides = overrides or {}

    def settings(self, experiment: str | None = None, member: str | None = None) -> Settings:
        layers = [self.own]
        if experiment is not None:
            values = self._experiment(experiment)
            layers.append({key: value for key, value in values.items() if key != "sweep"})
            if "sweep" in values or member is not None:
                members = self.members(experiment)
                if member not in members:
                    raise UserError(
                        f"{experiment} is a sweep: ask for its table.md, or for the map.json of "
                        f"one of {', '.join(members)}."
                    )
                layers.append(members[member])
        return validated(*layers, self.overrides)

    def members(self, experiment: str) -> dict[str, Values]:
        """Every combination of a sweep's values, by the name of its folder."""
        sweep = self._experiment(experiment).get("sweep")
        axes = flattened(sweep) if isinstance(sweep, dict) else {}
        if not axes or not all(isinstance(values, list) and values for values in axes.values()):
            raise UserError(
                f"The experiment {experiment} needs a sweep with a list of values for each key, "
                "such as `sweep: {train.seed: [0, 1, 2]}`."
            )
        combinations = itertools.product(*axes.values())
        members = [flattened(dict(zip(axes, values, strict=True))) for values in combinations]
        for key in {key for member in members for key in member} & set(flattened(self.overrides)):
            raise UserError(f"{experiment} sweeps {key}, so the command line cannot also set it.")
        return {_folder_name(member): member for member in members}

    def _experiment(self, name: str) -> Values:
        if name not in self.experiments or name in RESERVED:
            raise UserError(
                f"{self.path} has no experiment {name}. There are: {', '.join(self.experiments)}. "
                f"These names are reserved: {', '.join(RESERVED)}."
            )
        return self.experiments[name]


def _folder_name(member: Values) -> str:
    name = "_".join(f"{key}-{value}" for key, value in member.items()) or "base"
    safe = re.sub(r"[^\w.-]+", "-", name)[:120]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"
