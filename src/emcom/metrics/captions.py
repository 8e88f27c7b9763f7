"""A language model of captions, and how near to them a corpus of messages is."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from emcom.metrics.counting import UndefinedMetric

MOST_WORDS = 2000
_BIGRAM, _UNIGRAM, _UNIFORM = 0.9, 0.09, 0.01


class CaptionModel(NamedTuple):
    """Bigrams. Symbol n is the nth commonest word, 0 is a caption's start or end, and spare symbols are no words."""

    words: tuple[str, ...]
    counts: Float[np.ndarray, " words"]
    log_chances: Float[np.ndarray, "before after"]
    """The last row and column stand for any one spare symbol."""

    @classmethod
    def fit(cls, captions: Iterable[str], vocab: int) -> Self | None:
        """None if there are no words. Words for which no symbol is left are passed over."""
        sentences = [words for caption in captions if (words := re.findall(r"\w+(?:['-]\w+)*", caption.lower()))]
        if not sentences:
            return None
        commonest = Counter(word for words in sentences for word in words).most_common(min(vocab, MOST_WORDS))
        symbols = {word: symbol for symbol, (word, _) in enumerate(commonest, 1)}
        stream = [0, *(symbol for words in sentences for symbol in (*filter(None, map(symbols.get, words)), 0))]
        pairs = np.zeros((len(symbols) + 2,) * 2)
        np.add.at(pairs, (stream[:-1], stream[1:]), 1)
        counts = pairs[-1] = pairs.sum(0)
        chances = (
            _BIGRAM * pairs / pairs.sum(1, keepdims=True) + _UNIGRAM * counts / counts.sum() + _UNIFORM / (vocab + 1)
        )
        return cls(tuple(symbols), counts[1:-1], np.log(chances).astype(np.float32))

    def perplexity(self, messages: Int[np.ndarray, "rows width"]) -> float:
        """For each symbol, counting the end of a message that stopped before its limit."""
        after = messages.clip(0, len(self.words) + 1)
        before = np.pad(after[:, :-1], [(0, 0), (1, 0)])
        said = np.pad(after[:, :-1] > 0, [(0, 0), (1, 0)], constant_values=True)
        return float(np.exp(-self.log_chances[before, after][said].mean()))

    def divergences(self, messages: Int[np.ndarray, "rows width"]) -> tuple[float, float]:
        """Jensen-Shannon, in bits, between the use of symbols and of words: word for word, and rank for rank."""
        # Training fits the model, and need not wait for SciPy.
        from scipy.spatial.distance import jensenshannon

        uses = np.bincount(messages[messages > 0], minlength=len(self.words) + 1)[1:]
        if not uses.any():
            raise UndefinedMetric("No symbol is ever said.")
        counts = np.pad(self.counts, (0, len(uses) - len(self.counts)))
        return float(jensenshannon(uses, counts, 2) ** 2), float(jensenshannon(np.sort(uses)[::-1], counts, 2) ** 2)
