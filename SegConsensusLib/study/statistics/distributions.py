"""The t and F distributions. Importing SciPy's would take ten times as long as all the statistics of 100 cases."""

import math
from functools import lru_cache

_MOST_STEPS = 10_000


def t_tails(t: float, freedom: float) -> float:
    """The chance of a Student's t further from 0 than ``t``."""
    return _beta(freedom / 2, 0.5, math.log(freedom) - 2 * math.log(abs(t)))[0] if t else 1.0


@lru_cache(maxsize=256)
def f_quantile(share: float, freedom: float, error_freedom: float) -> float:
    """The F below which ``share`` of the distribution lies. For one degree of freedom it is the square of a t."""
    if not (0 < freedom < math.inf and 0 < error_freedom < math.inf):
        return math.nan
    # The density of log F is log-concave, so Newton's steps from its mode at F = 1 cannot overshoot.
    log_f, shift = 0.0, math.log(freedom / error_freedom)
    for _ in range(_MOST_STEPS):
        below, density = _beta(freedom / 2, error_freedom / 2, log_f + shift)
        step = (share - below) / density
        log_f += step
        if abs(step) < 1e-8 or abs(log_f) > 600:
            break
    return math.exp(min(log_f, 600))


def _beta(a: float, b: float, logit: float) -> tuple[float, float]:
    """The regularised incomplete beta function at the x of this logit, and its derivative by the logit."""
    softplus = math.log1p(math.exp(-abs(logit)))
    log_x, log_rest = min(logit, 0) - softplus, min(-logit, 0) - softplus
    density = math.exp(a * log_x + b * log_rest + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b))
    if math.exp(log_x) < (a + 1) / (a + b + 2):
        return density / (a * _fraction(a, b, math.exp(log_x))), density
    return 1 - density / (b * _fraction(b, a, math.exp(log_rest))), density


def _fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of Abramowitz and Stegun's 26.5.8, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for m in range(_MOST_STEPS):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        before = value
        for term in (odd, even):
            upper, lower = 1 + term / upper or 1e-300, 1 / (1 + term * lower or 1e-300)
            value *= upper * lower
        if abs(value - before) < 1e-14 * abs(value):
            break
    return value
