"""The settings that every recipe shares. A game declares its own, as its fields."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from emcom.settings.data import DataSettings
from emcom.settings.numbers import Amount, Positive, Share

AUDIENCES = ("none", "private", "public")


def _listed(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _as_tuple(value: Any) -> Any:
    """Takes a list, one entry, or text such as `private+none`."""
    if isinstance(value, str):
        value = [int(word) if word.isdecimal() else word for word in re.findall(r"[^\s,+\[\]]+", value)]
    return _listed(value)


Plugin = Annotated[str, StringConstraints(pattern=r".:\w+$")]
"""The user's own part, as `file.py:Name` or `package.module:Name`."""
Chance = Annotated[float, Field(ge=0, le=1)]
Parts = Annotated[tuple[int | str, ...], BeforeValidator(_as_tuple)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class ChannelSettings(Section):
    signal: Literal["sequence", "symbol", "bits", "vector", "gated", "none"] = Field(
        default="sequence", description="what a message is"
    )
    estimator: (
        Literal["gumbel", "reinforce", "gumbel+reinforce", "dru", "q", "direct", "vq", "obverter", "fixed"] | Plugin
    ) = Field(default="gumbel", description="how speaking is learned")
    vocab: int = Field(default=10, ge=1, le=100_000, description="real symbols; the end symbol is extra")
    length: int = Field(default=1, ge=1, le=1024, description="the most symbols, bits or numbers a message")
    temperature: Positive = Field(default=1.0, description="of the Gumbel-softmax")
    learned_temperature: bool = Field(default=False, description="let the speaker lower the temperature as it speaks")
    straight_through: bool = Field(default=False, description="send real symbols in training too")
    noise: Amount = Field(
        default=0.0,
        description="Gaussian deviation for dru and vectors; otherwise the chance that a symbol is redrawn",
    )
    swap: Share = Field(default=0.0, description="chance that a symbol changes places with the next")
    erase: Share = Field(default=0.0, description="chance that a symbol arrives unreadable")
    delete: Share = Field(default=0.0, description="chance that a symbol is lost, and the rest move up")
    test: dict[Literal["noise", "swap", "erase", "delete"], Chance] = Field(
        default_factory=dict, description="other values of those four for evaluation, as in { erase = 0.2 }"
    )
    medium: Plugin | None = Field(default=None, description="your own function from a wire to what arrives")
    code_size: int = Field(default=8, ge=2, le=1024, description="numbers in each entry of the codebook")
    cost: Amount = Field(default=0.0, description="price of a symbol, a set bit, an open gate or a vector's square")
    range: float = Field(default=0.0, ge=0, description="how far a message carries along either axis; 0 is no limit")
    audience: Annotated[tuple[Literal["none", "private", "public"], ...], BeforeValidator(_as_tuple)] = Field(
        default=(), description="for each team, who hears it: none, private (itself) or public (everyone)"
    )


class AgentSettings(Section):
    kind: (
        Literal["pair", "obverter", "recurrent", "modular", "commnet", "hierarchy", "questioning", "actor"] | Plugin
    ) = Field(default="recurrent", description="the networks")
    cell: Literal["gru", "lstm", "rnn", "transformer", "none"] = Field(
        default="gru", description="what handles sequences"
    )
    hidden: int = Field(default=64, ge=1, le=8192, description="units in a layer")
    embedding: int = Field(default=32, ge=1, le=8192, description="width of a cell's input, or of a transformer")
    layers: int = Field(default=1, ge=1, le=8, description="stacked cells, blocks, or layers in a hop")
    heads: int = Field(default=4, ge=1, le=64, description="a transformer's attention heads")
    shortcut: bool = Field(default=False, description="short paths past the cells, to and from messages")
    filters: int = Field(
        default=16, ge=1, le=1024, description="for pictures: the first layer's; later ones have twice"
    )
    convolutions: int = Field(default=1, ge=0, le=16, description="for pictures: layers after those that shrink them")
    sender: Literal["target", "agnostic", "informed"] = Field(
        default="target",
        description="how a speaker that is shown several things compares them; target ignores the rest",
    )
    confidence: float = Field(default=0.95, gt=0, lt=1, description="how sure an obverter must be to stop speaking")
    shared: bool = Field(default=True, description="one set of weights for all agents")
    last_action: bool = Field(default=True, description="tell an agent what it last did")
    last_message: bool = Field(default=False, description="tell an agent what it last said")
    seat: bool = Field(default=True, description="tell an agent which one it is")
    clock: bool = Field(default=False, description="tell an agent which step it is")
    tallies: bool = Field(default=False, description="hear each speaker apart, as a total of all it has said")
    loudness: float = Field(default=1.0, gt=0, le=1000, description="size of the first weights on what is heard")
    hops: int = Field(
        default=0, ge=0, le=8, description="rounds of talk within a step; with 0, it is heard a step later"
    )
    always_asks: bool = Field(default=False, description="ask whenever there is a choice, at any price")
    memory: int = Field(default=32, ge=1, le=4096, description="width of each module's memory")
    attention: bool = Field(default=False, description="steer the pooling of entities, messages, regions or words")
    attention_on: Literal["both", "regions", "words"] = Field(
        default="both", description="the answerer's picture, the asker's candidates, or both"
    )
    both_remember: bool = Field(default=True, description="give the answerer a cell too")
    decoder: Literal["none", "bayesian", "simplified"] = Field(
        default="none", description="how partners read a move: as it is, by Bayes' rule, or beside the greedy one"
    )
    counterfactual: bool = Field(default=False, description="credit the whole partial policy, not only the move made")
    dropout: float = Field(default=0.0, ge=0, le=0.95, description="share of units dropped in training")
    memory_noise: Amount = Field(default=0.0, description="Gaussian deviation added to memories in training")
    speakers: int = Field(default=1, ge=1, le=1000, description="in the population")
    listeners: int = Field(default=1, ge=1, le=1000, description="in the population")
    meets: Literal["all", "ring", "own"] | list[Annotated[list[int], Field(min_length=2, max_length=2)]] = Field(
        default="all", description="who plays with whom; or a list of [speaker, listener]"
    )
    options: dict[str, Any] = Field(default_factory=dict, description="further arguments of your own agent")
    start: str | None = Field(default=None, description="a run whose weights these agents start from")
    inherits: Parts = Field(default=(), description="the seats, or speaker or listener, that do; without it, all")
    frozen: Parts = Field(default=(), description="the seats, or speaker or listener, that never learn")


class LearnerSettings(Section):
    kind: Literal["backprop", "pg", "td", "supervised", "obverter", "maxq"] | Plugin = Field(
        default="pg", description="how actions are learned"
    )
    loss: Literal["cross-entropy", "hinge"] = Field(default="cross-entropy", description="on the listener's answer")
    optimiser: Literal["adam", "rmsprop"] = Field(default="adam", description="the update rule")
    learning_rate: Amount = Field(default=0.003, description="step size")
    gradient_clip: Positive = Field(default=1.0, description="the largest gradient norm")
    weight_decay: Amount = Field(default=0.0, description="pull of every weight towards zero, as in AdamW")
    entropy: Amount = Field(default=0.0, description="bonus for keeping the choice of symbols open")
    action_entropy: Amount = Field(default=0.01, description="bonus for keeping the choice of actions open")
    discount: Share = Field(default=1.0, description="worth of a reward that comes one step later")
    trace: Share = Field(default=1.0, description="lambda: 0 bootstraps at once, 1 uses whole returns")
    epsilon: Share = Field(default=0.05, description="chance of a random choice in training")
    target_every: int = Field(default=1, ge=1, lt=2**31, description="updates between target copies")
    replay: int = Field(default=0, ge=0, le=10**8, description="episodes kept to learn from; 0 learns from fresh ones")
    value_weight: Amount = Field(default=0.5, description="weight of the baseline's squared error")
    epochs: int = Field(default=1, ge=1, le=100, description="passes over each batch; above 1 it is PPO")
    minibatches: int = Field(default=1, ge=1, le=4096, description="parts of a batch, with a step on each")
    ratio_clip: Share = Field(default=0.2, description="how far PPO lets a probability ratio move")
    action_noise: Positive | None = Field(default=None, description="Gaussian deviation of real actions")
    prediction: Amount = Field(default=0.0, description="weight of guessing others' goals, or the unknowns")
    vocabulary: Amount = Field(default=0.0, description="weight of the Dirichlet reward for few symbols")
    kl: Amount = Field(default=0.0, description="pull of the messages towards a language model of the captions")
    naming: float = Field(default=0.0, ge=0, le=1, description="share of updates that teach the speaker the labels")
    swap_every: int = Field(default=20, ge=1, lt=2**31, description="updates between changes of role")
    commitment: Amount = Field(default=1.0, description="pull between a speaker's vectors and the codebook")
    reset_every: int = Field(default=0, ge=0, lt=2**31, description="updates in a generation; 0 replaces nobody")
    resets: Literal["listener", "speaker", "both"] = Field(default="listener", description="who is replaced")
    imitation: int = Field(default=0, ge=0, le=10**6, description="steps in which a new speaker copies the old")
    bottleneck: int = Field(default=64, ge=1, le=10**6, description="rounds from which it does")
    losses: dict[Plugin, Amount] = Field(default_factory=dict, description="your own terms, each with its weight")
    options: dict[str, Any] = Field(default_factory=dict, description="further fields of your own learner")


class TrainSettings(Section):
    batch: int = Field(default=64, ge=2, le=1_000_000, description="episodes an update")
    updates: int = Field(default=1000, ge=1, lt=2**31, description="updates a seed")
    eval_every: int = Field(default=100, ge=1, description="updates between points of the curves")
    checkpoint_every: int = Field(default=1000, ge=1, description="updates between checkpoints")
    keep_every: int = Field(default=0, ge=0, description="updates between kept weights; 0 keeps only the last")
    unroll: bool = Field(default=False, description="on a GPU, compile each step apart: slower to start, then faster")
    eval_episodes: int = Field(default=8192, ge=100, le=10**8, description="fresh episodes in the final score")
    metrics: Annotated[tuple[Plugin, ...], BeforeValidator(_listed)] = Field(
        default=(), description="your own functions of a batch of episodes"
    )
    cross_play: bool = Field(default=False, description="also score each seed's agents with every other seed's")


class Settings(Section):
    game: dict[str, Any]
    channel: ChannelSettings = Field(default_factory=ChannelSettings)
    agent: AgentSettings = Field(default_factory=AgentSettings)
    learner: LearnerSettings = Field(default_factory=LearnerSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    data: DataSettings = Field(default_factory=DataSettings)
    subclasses: dict[str, str] = Field(default_factory=dict, exclude=True)
    """The user's parts that subclass a built-in one, by key. The setting itself then holds the built-in kind."""

    def named(self, key: str) -> Any:
        """A setting as the user gave it."""
        section, name = key.split(".")
        return self.subclasses.get(key) or dict(getattr(self, section))[name]

    def tables(self) -> dict[str, dict[str, Any]]:
        """All the settings as the user gave them, in the types of JSON."""
        return {
            section: {name: self.subclasses.get(f"{section}.{name}", value) for name, value in table.items()}
            for section, table in self.model_dump(mode="json").items()
        }


SECTIONS: dict[str, type[BaseModel]] = {
    "channel": ChannelSettings,
    "agent": AgentSettings,
    "learner": LearnerSettings,
    "train": TrainSettings,
    "data": DataSettings,
}
