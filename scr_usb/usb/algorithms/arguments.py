"""Checks of our algorithms' own settings, as the `type` of an `SSL_Argument`."""

import math


def probability(value: str | float) -> float:
    if not 0 <= float(value) <= 1:
        raise ValueError("it should be between 0 and 1")
    return float(value)


def not_negative(value: str | float) -> float:
    if not 0 <= float(value) < math.inf:
        raise ValueError("it should be a number from 0 up")
    return float(value)
