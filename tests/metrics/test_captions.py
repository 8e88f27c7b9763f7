import numpy as np
import pytest

from emcom.metrics.captions import CaptionModel

MODEL = CaptionModel.fit(["A cat.", "a dog", "a cat's dog!", ""], vocab=6)


def test_every_context_has_a_whole_distribution_over_the_vocabulary():
    assert MODEL.words == ("a", "dog", "cat", "cat's")
    chances = np.exp(MODEL.log_chances)
    assert chances.sum(1) + chances[:, -1] == pytest.approx(np.ones(6), abs=1e-6)


def test_perplexity_by_hand():
    floor = 0.01 / 7
    steps = [0.9 + 0.027 + floor, 0.3 + 0.018 + floor, 0.9 + 0.027 + floor]
    assert MODEL.perplexity(np.array([[1, 2, -1, -1]])) == pytest.approx(np.prod(steps) ** (-1 / 3), rel=1e-5)


def test_divergence_is_zero_for_the_captions_and_one_bit_for_other_symbols():
    captions = np.array([[1, 3, -1], [1, 2, -1], [1, 4, 2]])
    assert MODEL.divergences(captions) == pytest.approx((0, 0), abs=1e-9)
    assert MODEL.divergences(np.where(captions > 0, captions + 4, -1)) == pytest.approx((1, 0), abs=1e-9)


def test_no_words_give_no_model():
    assert CaptionModel.fit(["", "..."], 5) is None
