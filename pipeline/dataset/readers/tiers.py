"""Choosing among a file's tiers, or whatever its tool calls its separate tracks of labels."""

from collections.abc import Collection

from agt.pipeline.dataset.readers.labels import LabelFile
from agt.pipeline.errors import UserError


def chosen_tiers(
    file: LabelFile, every: Collection[str], filled: Collection[str], kind: str = "tiers"
) -> list[str]:
    """Those that `labels.tiers` names or, without that, the only one that has annotations."""
    asked = file.settings.tiers
    if named := [name for name in every if name in asked]:
        file.problems.count(f"{kind} that {file.path} lacks", [n for n in asked if n not in every])
        return named
    if len(filled) > 1 or (filled and asked):
        raise UserError(
            f"name the {kind} that hold your labels in config.yaml, as "
            f"`labels: {{tiers: [NAME]}}`. Those with annotations are: {', '.join(filled)}"
        )
    return list(filled)
