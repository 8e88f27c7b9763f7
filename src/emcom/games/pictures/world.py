"""Where a picture game's things come from."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, Self

import equinox as eqx
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from emcom.games.pool import Urn


class Thing(NamedTuple):
    view: Float[Array, "*batch_and_view"]
    meaning: Int[Array, "*batch attributes"]
    concept: Int[Array, "*batch"] | None = None
    category: Int[Array, "*batch"] | None = None
    label: Int[Array, "*batch"] | None = None
    """A place in the world's `label_names`."""
    item: Int[Array, "*batch"] | None = None


class Stock(NamedTuple):
    """Things in a random order."""

    things: Thing
    drawable: Int[ArrayLike, ""]
    """So many at the front differ from each other and may be targets. Those behind can only fill a round."""


class World(eqx.Module):
    """Concepts, each with many looks."""

    concepts: Urn
    traits: Int[Array, "concepts traits"]
    """The ways in which two concepts can be alike."""

    @property
    @abstractmethod
    def label_names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def example(self, key: PRNGKeyArray, concept: Int[Array, ""], another: Bool[ArrayLike, ""] = False) -> Thing:
        """With `another`, the same key gives a different look, if the concept has one."""

    @abstractmethod
    def stock(self, key: PRNGKeyArray, count: int) -> Stock: ...

    @abstractmethod
    def rest(self) -> Self:
        """The world of what this one withholds."""

    @abstractmethod
    def meaning_names(self) -> Mapping[str, tuple[str, ...]]: ...

    @abstractmethod
    def partners(self) -> Bool[Array, " concepts"]:
        """The concepts that may be set against a drawable one."""

    def notes(self) -> list[str]:
        return []

    def captions(self) -> list[str]:
        """A corpus about things such as these, where the world writes its own."""
        return []
