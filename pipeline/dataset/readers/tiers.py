"""Choosing among a file's tiers, or whatever its tool calls its separate tracks of labels."""

from collections.abc import Collection

from agt.pipeline.dataset.readers.labels import LabelFile
from agt.pipeline.errors import UserError
from agt.pipeline.tables.cells import folded, tidy


def chosen_tiers(
    file: LabelFile, every: Collection[str], filled: Collection[str], kind: str = "tiers"
) -> list[str]:
    """Those that `labels.tiers` names or, without that, the only one that has annotations."""
    spelt = {folded(name): name for name in every}
    asked = [n if n in every else spelt.get(folded(n), n) for n in map(tidy, file.settings.tiers)]
    if named := [name for name in every if name in asked]:
        file.problems.count(f"{kind} that {file.path} lacks", [n for n in asked if n not in every])
        alike = set(map(folded, named))
        if twins := [name for name in filled if folded(name) in alike and name not in named]:
            raise UserError(
                f"{twins[0]!r} is spelt nearly as one of labels.tiers; rename it, or add it"
            )
        return named
    if len(filled) > 1 or (filled and asked):
        raise UserError(
            f"name the {kind} that hold your labels in config.yaml, as "
            f"`labels: {{tiers: [NAME]}}`. Those with annotations are: {', '.join(filled)}"
        )
    return list(filled)
