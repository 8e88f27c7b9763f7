"""The two shapes of game.

A game's fields are its settings. Whole numbers, booleans and text shape the compiled program. Real numbers are
inputs to it, so the rules must not branch on them in Python. Rules handle one episode; the caller vectorises.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree, Shaped


class Discrete(NamedTuple):
    """One of `choices`; with `parts`, that many such choices at once."""

    choices: int
    parts: int | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.choices,) if self.parts is None else (self.parts, self.choices)


class Continuous(NamedTuple):
    """A vector of real numbers."""

    size: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)


class Reference(NamedTuple):
    """A score to compare with. The value is None where nobody knows it."""

    value: float | None
    note: str
    name: str | None = None
    """What a report calls it, if not chance, the best silent policy or the oracle."""


class Scene(NamedTuple):
    """A view of oneself and of a set of things, whose number may change after training.

    Where there are places, `own` and each entity should begin with one, in the same frame.
    """

    own: Float[Array, "*agents features"]
    entities: Float[Array, "*agents entities traits"]
    visible: Bool[Array, "*agents entities"]


class OneHot(eqx.Module):
    """A view that is one of many things. An agent can look its weights up, rather than multiply by zeros."""

    index: Int[Array, "*agents"]
    size: int = eqx.field(static=True)


class Round(NamedTuple):
    """One draw of a one-shot game."""

    speaker_view: Float[Array, "*view"]
    """A vector, or a picture of height, width and colours from 0 to 1; or a stack of either, with the target first."""
    target: Int[Array, "*parts"]
    meaning: Int[Array, " attributes"]
    candidates: Float[Array, "choices *view"] | None = None
    """The listener's view, in games where it picks one of several things, or says no (0) or yes (1) to one."""
    item: Int[Array, ""] | None = None
    """The row of the table that the speaker sees."""
    candidate_items: Int[Array, " choices"] | None = None
    lineup: Int[Array, " choices"] | None = None
    """In place of `candidates`: their places in the stock of a `Deal`."""
    label: Int[Array, ""] | None = None
    """The target's place in `label_names`."""
    concept: Int[Array, ""] | None = None
    category: Int[Array, ""] | None = None

    @property
    def is_yes_or_no(self) -> bool:
        return self.candidates is not None and self.candidates.shape[0] == 1


class Deal(NamedTuple):
    """A batch of rounds."""

    rounds: Round
    stock: Float[Array, "things *view"] | None = None
    """Candidates that the rounds share."""


Policy = Callable[[Any, PRNGKeyArray], Array]
"""A scripted policy: from the whole state, or a round, to the actions."""


def derived(default: Any = None, *, static: bool = False) -> Any:
    """Marks a field that is no setting, because the game works it out for itself."""
    return eqx.field(default=default, static=static, metadata={"derived": True})


class Game(eqx.Module):
    score_name: ClassVar[str] = "mean reward"
    differentiable: ClassVar[bool] = False
    """Whether gradients of the reward reach the actions."""
    fixed_after_training: ClassVar[tuple[str, ...]] = ("holdout",)
    """Settings that an evaluation may not change."""
    action_names: ClassVar[tuple[str, ...]] = ()
    """What to call each discrete action."""
    measure_ratios: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """Further figures, each one measure's total over all episodes divided by another's."""
    measure_spreads: ClassVar[tuple[str, ...]] = ()
    """Measures whose standard deviation over episodes is reported too, as `NAME_spread`."""
    charted_measures: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Charts for the report, each with a title and the measures whose course over training it shows."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # An inherited name describes the inherited measure.
        if "measure" in vars(cls) and "score_name" not in vars(cls) and cls.__module__ != __name__:
            cls.score_name = "score"

    @property
    @abstractmethod
    def actions(self) -> Discrete | Continuous: ...

    def meaning_names(self) -> Mapping[str, tuple[str, ...]]:
        """Each attribute of a meaning, with the names of its values."""
        return {}

    def notes(self) -> list[str]:
        """What a reader of the results should know about these settings."""
        return []

    def policies(self) -> Mapping[str, Policy]:
        """Scripted policies under the names `chance`, `silent` and `oracle`, where they are known."""
        return {}

    def references(self) -> Mapping[str, Reference]:
        """The scores of those policies where they are known exactly. The others are simulated."""
        return {}

    def in_training(self, update: Int[Array, ""]) -> Self:
        """The game as training plays it at this update, for a curriculum. Scores never come from it."""
        return self

    def held_out(self) -> Self | None:
        """The same game on the meanings that training never draws."""
        return None

    def check_after(self, trained: Self) -> None:
        """Raises an `EmcomError` if agents trained in another setting of this game cannot be scored here."""


class OneShotGame(Game):
    """A speaker sees something and sends one message; a listener answers."""

    score_name: ClassVar[str] = "accuracy"
    differentiable: ClassVar[bool] = True

    @property
    @abstractmethod
    def actions(self) -> Discrete: ...

    @abstractmethod
    def draw(self, key: PRNGKeyArray) -> Round: ...

    def draw_at(self, key: PRNGKeyArray, place: Int[ArrayLike, ""]) -> Round:
        """In a game with a list of targets, a round about the one at `place`. A negative place means any."""
        return self.draw(key)

    def deal(self, keys: PRNGKeyArray, places: Int[Array, " batch"] | None = None) -> Deal:
        """A round for each key. A game whose rounds share their candidates draws them together."""
        return Deal(jax.vmap(self.draw)(keys) if places is None else jax.vmap(self.draw_at)(keys, places))

    def label_names(self) -> tuple[str, ...]:
        """What `learner.naming` teaches a speaker to call the targets."""
        return ()

    def captions(self) -> list[str]:
        """Sentences about things such as the targets, towards which `learner.kl` pulls the messages."""
        return []

    def legal(self) -> Bool[Array, "*parts choices"]:
        return jnp.ones(self.actions.shape, bool)

    def reward(self, round: Round, answer: Int[Array, "*parts"]) -> Float[Array, ""]:
        return jnp.mean(answer == round.target)

    def measure(self, round: Round, answer: Int[Array, "*parts"]) -> dict[str, Array]:
        """The round's `score`, and any other figures worth reporting."""
        return {"score": jnp.all(answer == round.target)}


class SteppedGame(Game):
    """Agents observe, act and speak for a fixed number of steps. A message is heard one step later."""

    agents: eqx.AbstractVar[int]
    steps: eqx.AbstractVar[int]
    lasting_meanings: ClassVar[bool] = False
    """Whether an agent talks about one thing all episode, so that its symbols over time form one message."""
    endless: ClassVar[bool] = False
    """Whether the last step only cuts play short, so that learners should value what would have followed."""
    mixes_strategies: ClassVar[bool] = False
    """Whether good play must be unpredictable. A policy is then scored as it samples, not by its likeliest choice."""

    @abstractmethod
    def reset(self, key: PRNGKeyArray) -> PyTree: ...

    @abstractmethod
    def observe(self, state: PyTree) -> Float[Array, "agents features"] | Scene | PyTree: ...

    @abstractmethod
    def step(
        self, state: PyTree, actions: Shaped[Array, "agents ..."], key: PRNGKeyArray
    ) -> tuple[PyTree, Float[Array, " agents"], Bool[ArrayLike, ""]]:
        """The next state, each agent's reward, and whether the episode has ended."""

    def legal(self, state: PyTree) -> Bool[Array, "agents *parts choices"]:
        return jnp.ones((self.agents, *self.actions.shape), bool)

    def present(self, state: PyTree) -> Bool[Array, " agents"]:
        return jnp.ones(self.agents, bool)

    @property
    def team_of_seat(self) -> tuple[int, ...] | None:
        """Where there are rivals: each seat's team, counting from 0. No gradient crosses between teams."""
        return None

    def newcomers(self, state: PyTree) -> Bool[Array, " agents"] | None:
        """Where agents come and go: the seats that someone new has just taken, and who remembers nothing."""
        return None

    def agent_places(self, state: PyTree) -> Shaped[Array, "agents 2"] | None:
        """Where the agents are, for `channel.range`."""
        return None

    @property
    def map_size(self) -> tuple[int, int] | None:
        """If places are the rows and columns of a grid, its size. The report then maps where agents talk."""
        return None

    def clue_names(self) -> Mapping[str, tuple[str, ...]]:
        """What an agent could know when it acts. Given these, the report draws the protocol as a decision tree."""
        return {}

    def clues(self, state: PyTree) -> Int[Array, "agents clues"]:
        return jnp.zeros((self.agents, 0), int)

    def speaks(self, state: PyTree) -> Bool[Array, " agents"]:
        return self.present(state)

    def hears(self, state: PyTree) -> Bool[Array, "listeners speakers"]:
        """Who now hears what was said on the step before."""
        return ~jnp.eye(self.agents, dtype=bool)

    def meaning(self, state: PyTree) -> Int[Array, "agents attributes"]:
        """What each agent might be talking about, coded as in `meaning_names`. Only the analysis reads it."""
        return jnp.zeros((self.agents, 0), int)

    def secret(self, state: PyTree) -> Int[Array, ""] | None:
        """Where meanings do not last: a fact, fixed at the start, that the whole conversation may reveal."""
        return None

    def secret_holder(self, state: PyTree) -> Int[Array, ""] | None:
        """In a game of teams: the seat that knows the secret. The report then shows who else learns it."""
        return None

    def goals(self, state: PyTree) -> Float[Array, "agents goal"] | None:
        """Each agent's private goal, which listeners may be trained to guess."""
        return None

    def unknowns(self, state: PyTree) -> Float[Array, "agents values"] | None:
        """A fact that talk could reveal, one-hot, which recurrent agents may be trained to guess. Zeros ask nothing."""
        return None

    def measure(self, state: PyTree, returns: Float[Array, " agents"]) -> dict[str, Array]:
        """The finished episode's `score`, and other figures. Entries that are NaN are not counted."""
        return {"score": jnp.mean(returns, where=self.present(state))}

    def redrawn_for(self, state: PyTree, seat: int, key: PRNGKeyArray) -> PyTree | None:
        """The state with all that this agent must not know drawn anew. `check_game` finds leaks with it."""
        return None

    def muted(self) -> Self | None:
        """The same game without its own means of signalling, if it has one."""
        return None

    def picture(self, state: PyTree, said: list[str]) -> dict[str, Any] | None:
        """One frame of a replay, drawn from a state of NumPy arrays and what each agent then says."""
        return None
