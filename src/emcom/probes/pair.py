"""Questions for the speaker and the listener of a one-shot game."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from emcom.agents.pair import Pair
from emcom.channels.channel import Channel
from emcom.channels.signals import Signal
from emcom.core.game import OneShotGame
from emcom.core.samplers import ILLEGAL
from emcom.errors import EmcomError
from emcom.probes.meanings import ANY, Catalogue, describe_codes, read_codes, read_features
from emcom.probes.messages import as_lists, batch_of, read_messages
from emcom.probes.sample import Sample, softmax, take

Forms = tuple[Any, ...]
"""Objects as meanings, as rows and as features. One of the three is given."""

_MOST_SCORES = 100_000_000
_CHUNK_SCORES, _CHUNK_ROWS = 2**18, 256


class Answers(NamedTuple):
    """What the listener makes of each message."""

    choices: Int[np.ndarray, "messages *parts"]
    """A place among the candidates, or a code for each attribute."""
    probabilities: Float[np.ndarray, "messages *parts choices"]
    """The softmax of the listener's scores."""


class PairProbe:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.names = sample, sample.game.meaning_names()
        objects = sample.experiment.objects
        self.catalogue = Catalogue(objects) if objects else None
        self.pair: Any = sample.agents.team
        self._shapes: Any = sample.experiment.needs
        # Noise and price play no part here, and may be schedules.
        self.channel = Channel(sample.channel.signal, sample.channel.hard().sampler, None)

    @property
    def picks(self) -> bool:
        """Whether the listener chooses among candidates."""
        return self._shapes.candidates is not None

    def speak(self, meanings: Any = None, rows: Any = None, features: Any = None) -> list[list[Any]]:
        views = self._views((meanings, rows, features), self._shapes.speaker_view.shape[0])
        if not len(views):
            return []
        return as_lists(_in_chunks(lambda chunk: _speak(self.pair, self.channel, chunk), views, _CHUNK_ROWS))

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
        shown = self._candidates(given, len(said) if per_message else None) if self.picks else None
        shape = game.actions.shape if shown is None else shown.shape[-2:-1]
        if len(said) * np.prod(shape) > _MOST_SCORES:
            raise EmcomError(
                f"{len(said):,} messages with {np.prod(shape):,} answers each are too many for one call. "
                "Give fewer messages or candidates."
            )
        if not len(said):
            return Answers(np.zeros((0, *shape[:-1]), int), np.zeros((0, *shape)))
        own, shared = (shown, None) if per_message else (None, jax.device_put(shown))
        size = int(np.clip(_CHUNK_SCORES // np.prod(shape), 1, _CHUNK_ROWS))
        scores = _in_chunks(lambda chunk: _answer(self.pair, signal, chunk[0], chunk[1], shared), (said, own), size)
        scores = scores.reshape(len(said), *shape)
        if shown is None:
            scores = np.where(np.asarray(game.legal())[None], scores, ILLEGAL)
        return Answers(scores.argmax(-1), softmax(scores))

    def _candidates(self, given: Forms, rounds: int | None) -> Float[np.ndarray, "... features"]:
        width = self._shapes.candidates.shape[1]
        if not self.catalogue and given[2] is None:
            raise EmcomError("This game has no table of candidates. Give what they look like with features=.")
        if self.catalogue and rounds is None and all(part is None for part in given):
            return self.catalogue.row_views(np.arange(len(self.catalogue.objects)))
        if rounds is None:
            sets = [self._views(given, width)]
        else:
            form = _only_form(given)
            sets = [
                self._views(tuple(entry if place == form else None for place in range(3)), width)
                for entry in batch_of(given[form], "lists of candidates")
            ]
            if len(sets) != rounds or len({len(views) for views in sets}) > 1:
                raise EmcomError(f"per_message needs {rounds:,} equally long lists of candidates, one each.")
        if not (sets and len(sets[0])):
            raise EmcomError("There are no candidates. Give at least one.")
        return sets[0] if rounds is None else np.stack(sets)

    def _views(self, given: Forms, width: int) -> Float[np.ndarray, "rows width"]:
        _only_form(given)
        meanings, rows, features = given
        if features is not None:
            return read_features(features, width)
        if rows is not None:
            if not self.catalogue:
                raise EmcomError("This game has no table, so no rows. Give meanings or features.")
            return self.catalogue.row_views(rows)
        view = self.catalogue.view if self.catalogue else self._drawn_view
        return np.array([view(meaning) for meaning in batch_of(meanings, "meanings")], np.float32)

    def _drawn_view(self, meaning: Any) -> Float[np.ndarray, " features"]:
        """Only the game knows how a meaning looks, so this is from the first round that has it."""
        codes, (drawn, views) = read_codes(meaning, self.names), self._drawn
        fits = (drawn[:, codes != ANY] == codes[None, codes != ANY]).all(1)
        if not fits.any():
            described = describe_codes(codes, self.names)
            raise EmcomError(f"None of {len(drawn):,} rounds has {described}. Give its view with features=.")
        return views[fits.argmax()]

    @cached_property
    def _drawn(self) -> tuple[Int[np.ndarray, "rounds attributes"], Float[np.ndarray, "rounds features"]]:
        return self.sample.trace.states.meaning, self.sample.trace.states.speaker_view


def _only_form(given: Forms) -> int:
    forms = [place for place, part in enumerate(given) if part is not None]
    if len(forms) != 1:
        raise EmcomError("Give the objects in exactly one way: as a list of meanings, rows= or features=.")
    return forms[0]


def _in_chunks(program: Callable[[Any], Array], inputs: Any, size: int) -> np.ndarray:
    """Runs in chunks of one size, so that a new number of rows compiles nothing."""
    count = len(jax.tree.leaves(inputs)[0])
    chunks = (take(inputs, np.arange(start, start + size) % count) for start in range(0, count, size))
    return np.concatenate([np.asarray(program(chunk)) for chunk in chunks])[:count]


@eqx.filter_jit
def _speak(pair: Pair, channel: Channel, views: Float[Array, "rows features"]) -> Shaped[Array, "rows length"]:
    def one(view: Array) -> Array:
        return channel.send(pair.speaker(view, channel, None, None)[0], jnp.asarray(True))[1]

    return jax.vmap(one)(views)


@eqx.filter_jit
def _answer(
    pair: Pair,
    signal: Signal,
    messages: Shaped[Array, "rows length"],
    own: Float[Array, "rows choices features"] | None,
    shared: Float[Array, "choices features"] | None,
) -> Float[Array, "rows answers"]:
    def one(message: Array, candidates: Array | None) -> Array:
        return pair.answer(signal.encode(message), signal, shared if candidates is None else candidates)

    return jax.vmap(one)(messages, own)
