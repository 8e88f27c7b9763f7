"""Numbers that may change over training."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError

# Real numbers reach the compiled program as float32.
LARGEST = 1e38


class Schedule(BaseModel):
    """A straight line from `start` to `end` during the first `over` updates, then `end`."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    start: float
    end: float
    over: int = Field(ge=1, lt=2**31)


def _within(highest: float = LARGEST, *, zero: bool = True) -> PlainValidator:
    limits = "at least 0" if zero else "above 0"
    if highest < LARGEST:
        limits = f"between 0 and {highest:g}"

    def check(value: Any) -> float | Schedule:
        try:
            number = Schedule.model_validate(value if isinstance(value, dict) else _constant(value))
        except ValidationError:
            raise ValueError("it should be a number or a schedule like {start = 0.2, end = 0.1}") from None
        for end in (number.start, number.end):
            if not math.isfinite(end) or not 0 <= end <= highest or (end == 0 and not zero):
                raise ValueError(f"it should be a finite number {limits}")
        return number if isinstance(value, dict) else number.start

    return PlainValidator(check)


def _constant(value: Any) -> dict[str, Any]:
    return {"start": value, "end": value, "over": 1}


def highest(number: float | Schedule) -> float:
    return max(number.start, number.end) if isinstance(number, Schedule) else number


_AS_TABLE = PlainSerializer(lambda number: number.model_dump() if isinstance(number, Schedule) else number)

Amount = Annotated[float | Schedule, _within(), _AS_TABLE]
Positive = Annotated[float | Schedule, _within(zero=False), _AS_TABLE]
Share = Annotated[float | Schedule, _within(1), _AS_TABLE]
