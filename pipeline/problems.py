"""What is wrong with a dataset, gathered so that all of it can be shown at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from agt.pipeline.errors import UserError, listing

SHOWN = 200


@dataclass
class Problems:
    errors: list[str] = field(default_factory=list)  # the results would be wrong
    unreadable: list[str] = field(default_factory=list)  # errors that need not hold up the rest
    notes: list[str] = field(default_factory=list)

    def error(self, where: object, message: object) -> None:
        self.errors.append(f"{where}: {message}")

    def count(self, what: str, places: Sequence[object]) -> None:
        """Note how many there are of something, if any, and where the first are."""
        if len(places):
            self.notes.append(f"{what}: {len(places)} ({listing(places, 5)})")

    @contextmanager
    def at(self, where: object) -> Iterator[None]:
        """Record a UserError from the block as an error at that place, and carry on."""
        try:
            yield
        except UserError as error:
            self.error(where, error)

    def __str__(self) -> str:
        errors = list(dict.fromkeys(self.errors + self.unreadable))
        lines = [f"error: {error}" for error in errors[:SHOWN]]
        if len(errors) > SHOWN:
            lines.append(f"... and {len(errors) - SHOWN} more errors")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])

    def stop_on_errors(self) -> None:
        if self.errors:
            raise UserError(str(self))
