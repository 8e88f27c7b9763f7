"""What the games that take `--data` share."""

from typing import Any, ClassVar

from jaxtyping import Array, Int, PRNGKeyArray

from emcom.core.game import Game, OneShotGame, Reference, Round
from emcom.core.samplers import any_legal
from emcom.data.objects import Objects


class DataGame(Game):
    """Its first field is `objects`: the user's, or else what `own_objects` gives."""

    takes_descriptions: ClassVar[bool] = False

    @classmethod
    def own_objects(cls, settings: dict[str, Any]) -> Objects | None:
        """The objects to play with when the user gives none. None for a game that draws its own as it goes."""
        return None

    @classmethod
    def fitted_to(cls, objects: Objects | None) -> tuple[type["DataGame"], dict[str, Any]]:
        """The game that these objects call for, and any of its settings that they decide."""
        return cls, {}

    @staticmethod
    def split(table: Objects, holdout: float) -> Objects:
        """A table's objects, withheld in the way that tests this game."""
        return table


class OneShotDataGame(DataGame, OneShotGame):
    def guess(self, round: Round, key: PRNGKeyArray) -> Int[Array, "*parts"]:
        return any_legal(key, self.legal())


def picking_references(candidates: int) -> dict[str, Reference]:
    """For a listener that picks among candidates which are all drawn alike."""
    return {
        "chance": Reference(1 / candidates, "Picking at random."),
        "silent": Reference(1 / candidates, "Every candidate is as likely to be the target."),
        "oracle": Reference(1.0, "A listener that sees the target."),
    }
