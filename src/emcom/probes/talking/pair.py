"""Questions for the speaker and the listener of a one-shot game."""

from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from emcom.agents.one_shot.pair import Pair
from emcom.agents.vision import are_several
from emcom.channels.channel import Channel
from emcom.channels.signals import Signal
from emcom.core.game import OneShotGame
from emcom.core.samplers import ILLEGAL
from emcom.core.trees import joined
from emcom.errors import EmcomError
from emcom.probes.messages import as_lists, batch_of, read_messages
from emcom.probes.sample import Sample, in_chunks, softmax
from emcom.probes.talking.meanings import ANY, Catalogue, describe_codes, read_codes, read_features
from emcom.training.compiling import SAMPLING

Forms = tuple[Any, ...]
"""Objects as meanings, as rows and as features. One of the three is given."""

_MOST_SCORES = 100_000_000
_CHUNK_SCORES, _CHUNK_ROWS = 2**18, 256


class Answers(NamedTuple):
    """What the listener makes of each message."""

    choices: Int[np.ndarray, "messages *parts"]
    """A place among the candidates, a class, a code for each attribute, or 0 for no and 1 for yes to each candidate."""
    probabilities: Float[np.ndarray, "messages *parts choices"]
    """The softmax of the listener's scores."""


class PairProbe:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.names = sample, sample.game.meaning_names()
        objects = sample.experiment.objects
        self.catalogue = Catalogue(objects) if objects else None
        self.pair: Any = sample.team
        self._shapes = cast(Any, sample.experiment.needs)
        self._compares = are_several(self._shapes.speaker_view.shape)
        # Noise and price play no part here, and may be schedules.
        self.channel = Channel(sample.channel.signal, sample.channel.hard().sampler, None)

    @property
    def picks(self) -> bool:
        """Whether the listener is shown candidates."""
        return self._shapes.candidates is not None

    @property
    def sees_alike(self) -> bool:
        """Whether a target, as the speaker sees it, could be one of the listener's candidates."""
        return self.picks and self._shapes.candidates.shape[1:] == self._shapes.speaker_view.shape[self._compares :]

    def speak(self, meanings: Any = None, rows: Any = None, features: Any = None) -> list[list[Any]]:
        shape = self._shapes.speaker_view.shape
        lone = self._compares and features is None
        views = self._views((meanings, rows, features), shape[lone:])
        if not len(views):
            return []
        if lone:
            others = self.sample.trace.states.speaker_view[:1, 1:].repeat(len(views), 0)
            views = np.concatenate([views[:, None], others], 1)
        return as_lists(in_chunks(partial(_speak, self.pair, self.channel), views, _CHUNK_ROWS))

    def listen(
        self,
        messages: Any,
        candidates: Any = None,
        rows: Any = None,
        features: Any = None,
        per_message: bool = False,
    ) -> Answers:
        signal, game = self.channel.signal, self.sample.game
        assert isinstance(game, OneShotGame)
        said, given = read_messages(messages, signal), (candidates, rows, features)
        if not self.picks and any(part is not None for part in given):
            raise EmcomError("This listener answers from the message alone. Leave the candidates out.")
        looks = self._candidates(given, len(said) if per_message else None) if self.picks else None
        shape = game.actions.shape if looks is None else looks.shape[-2:-1]
        if len(said) * np.prod(shape) > _MOST_SCORES:
            raise EmcomError(
                f"{len(said):,} messages with {np.prod(shape):,} answers each are too many for one call. "
                "Give fewer messages or candidates."
            )
        scores = np.zeros((0, *shape))
        if len(said):
            own, shared = (looks, None) if per_message else (None, jax.device_put(looks))
            size = int(np.clip(_CHUNK_SCORES // np.prod(shape), 1, _CHUNK_ROWS))
            scores = in_chunks(lambda chunk: _answer(self.pair, signal, chunk[0], chunk[1], shared), (said, own), size)
            scores = scores.reshape(len(said), *shape)
        if looks is None:
            scores = np.where(np.asarray(game.legal())[None], scores, ILLEGAL)
        elif self._shapes.is_yes_or_no:
            scores = np.stack([np.zeros_like(scores), scores], -1)
        return Answers(scores.argmax(-1), softmax(scores))

    def _candidates(self, given: Forms, rounds: int | None) -> Float[np.ndarray, "... hidden"]:
        shape = self._shapes.candidates.shape[1:]
        if self.catalogue and rounds is None and all(part is None for part in given):
            return self._every_look
        if not self.catalogue and given[2] is None and (given[0] is None or not self.sees_alike):
            raise EmcomError("This game has no table of candidates. Give what they look like with features=.")
        if rounds is None:
            sets = [self._views(given, shape)]
        else:
            form = _only_form(given)
            sets = [
                self._views(tuple(entry if place == form else None for place in range(3)), shape)
                for entry in batch_of(given[form], "lists of candidates")
            ]
            if len(sets) != rounds or len({len(views) for views in sets}) > 1:
                raise EmcomError(f"per_message needs {rounds:,} equally long lists of candidates, one each.")
        if not (sets and len(sets[0])):
            raise EmcomError("There are no candidates. Give at least one.")
        looks = in_chunks(partial(_look, self.pair), np.concatenate(sets), _CHUNK_ROWS)
        return looks if rounds is None else looks.reshape(rounds, len(sets[0]), -1)

    @cached_property
    def _every_look(self) -> Float[np.ndarray, "rows hidden"]:
        catalogue: Any = self.catalogue
        rows = np.arange(len(catalogue.objects))
        return in_chunks(lambda chunk: _look(self.pair, catalogue.row_views(chunk)), rows, _CHUNK_ROWS)

    def _views(self, given: Forms, shape: tuple[int, ...]) -> Float[np.ndarray, "rows *view"]:
        _only_form(given)
        meanings, rows, features = given
        if features is not None:
            return read_features(features, shape)
        if rows is not None:
            if not self.catalogue:
                raise EmcomError("This game has no table, so no rows. Give meanings or features.")
            return self.catalogue.row_views(rows)
        view = self.catalogue.view if self.catalogue else self._drawn_view
        return np.array([view(meaning) for meaning in batch_of(meanings, "meanings")], np.float32)

    def _drawn_view(self, meaning: Any) -> Float[np.ndarray, "*view"]:
        """Only the game knows how a meaning looks, so this is from the first round that has it."""
        codes, (drawn, views) = read_codes(meaning, self.names), self.drawn
        fits = (drawn[:, codes != ANY] == codes[None, codes != ANY]).all(1)
        if not fits.any():
            described = describe_codes(codes, self.names)
            raise EmcomError(f"None of {len(drawn):,} rounds has {described}. Give its view with features=.")
        return views[fits.argmax()]

    @cached_property
    def drawn(self) -> tuple[Int[np.ndarray, "rounds attributes"], Float[np.ndarray, "rounds *view"]]:
        """The meanings and the views of some targets, withheld ones among them."""
        sample, traces = self.sample, [self.sample.trace]
        if arena := sample.evaluator.held_out:
            traces.append(sample.evaluator.play(sample.agents, SAMPLING, arena=arena))
        meanings, views = joined((trace.states.meaning, trace.states.speaker_view) for trace in traces)
        return meanings, views[:, 0] if self._compares else views


def _only_form(given: Forms) -> int:
    forms = [place for place, part in enumerate(given) if part is not None]
    if len(forms) != 1:
        raise EmcomError("Give the objects in exactly one way: as a list of meanings, rows= or features=.")
    return forms[0]


@eqx.filter_jit
def _speak(pair: Pair, channel: Channel, views: Float[Array, "rows *view"]) -> Shaped[Array, "rows length"]:
    def one(view: Array) -> Array:
        return channel.send(pair.speaker(view, channel, None, None)[0], jnp.asarray(True))[1]

    return jax.vmap(one)(views)


@eqx.filter_jit
def _look(pair: Pair, views: Any) -> Float[Array, "rows hidden"]:
    return jax.vmap(pair.look)(views)


@eqx.filter_jit
def _answer(
    pair: Pair,
    signal: Signal,
    messages: Shaped[Array, "rows length"],
    own: Float[Array, "rows choices hidden"] | None,
    shared: Float[Array, "choices hidden"] | None,
) -> Float[Array, "rows answers"]:
    def one(message: Array, looks: Array | None) -> Array:
        return pair.answer(pair.received(signal.encode(message)), signal, shared if looks is None else looks)

    return jax.vmap(one)(messages, own)
