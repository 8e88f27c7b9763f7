"""Messages as users write them."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Shaped

from emcom.channels.signals import Signal
from emcom.core.episode import NOTHING
from emcom.errors import EmcomError
from emcom.plurals import counted


def batch_of(values: Any, what: str) -> list[Any]:
    """The entries of a list, an array or a data frame. Lone text is a batch of one."""
    if isinstance(values, str):
        return [values]
    if hasattr(values, "columns") and hasattr(values, "to_dict"):
        return values.to_dict("records")
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise EmcomError(f"Give a list of {what}, even for one: put {brief(values)} in brackets.")
    return list(values)


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def read_messages(messages: Any, signal: Signal, turns: int = 1) -> Shaped[np.ndarray, "rows width"]:
    """Messages as they are recorded, with room for `turns` turns' worth of symbols."""
    given, width = batch_of(messages, "messages"), turns * signal.length
    if len(given) > 1 and width > 1 and isinstance(given[0], Real):
        raise EmcomError(f"{brief(messages)} could be one message or several. Put each message in a list of its own.")
    padded = np.full((len(given), width), NOTHING, np.int32)
    if not signal.discrete:
        padded = np.zeros(padded.shape, np.float32)
    for row, message in enumerate(given):
        try:
            symbols = _checked(_numbers(message, width), signal, turns)
        except EmcomError as problem:
            raise EmcomError(f"Cannot send {brief(message)}: {problem} {signal.describe()}") from None
        padded[row, : len(symbols)] = symbols
    return padded


def as_lists(messages: Shaped[np.ndarray, "rows width"]) -> list[list[Any]]:
    """Recorded messages without their padding."""
    if messages.dtype.kind == "f":
        return messages.tolist()
    return [[symbol for symbol in message if symbol != NOTHING] for message in messages.tolist()]


def spell(message: Iterable[Any]) -> str:
    return " ".join(f"{symbol:.6g}" if isinstance(symbol, float) else str(symbol) for symbol in message)


def _numbers(message: Any, width: int) -> list[float]:
    if isinstance(message, Mapping):
        message = list(message.values())
    if isinstance(message, str):
        message = re.sub(r"[,\[\]()]", " ", message).split()
    numbers: list[float] = []
    for token in [message] if isinstance(message, Real) else batch_of(message, "symbols"):
        repeated = re.fullmatch(r"(\d+)x(\d{1,9})", token) if isinstance(token, str) else None
        try:
            numbers += [float(repeated[1])] * min(int(repeated[2]), width + 1) if repeated else [float(token)]
        except (TypeError, ValueError, OverflowError):
            raise EmcomError(f"{brief(token)} is not a number.") from None
    return numbers


def _checked(numbers: list[float], signal: Signal, turns: int) -> list[float]:
    if signal.discrete:
        # Among bits, 0 is a value like any other.
        ends = (0, NOTHING) if signal.serial else (NOTHING,)
        numbers = numbers[: next((place for place, number in enumerate(numbers) if number in ends), None)]
        allowed = range(1, signal.width + 1) if signal.serial else range(2)
        for number in numbers:
            if not (number.is_integer() and int(number) in allowed):
                raise EmcomError(f"{number:g} is not a symbol from {allowed[0]} to {allowed[-1]}.")
    elif not all(abs(number) <= 1 for number in numbers):
        raise EmcomError("a number is out of range.")
    if len(numbers) > turns * signal.length:
        room = f", even over {counted(turns, 'step')}" if turns > 1 else ""
        raise EmcomError(f"it is too long{room}.")
    if not signal.serial and (not numbers or len(numbers) % signal.length):
        raise EmcomError("it is too short.")
    return numbers
