"""Compares the velocities that a driver reports with the way its positions move."""

import math

STRETCH = 0.03  # m or rad of motion in one comparison, and more for a noisy reading
SHORTEST, LONGEST = 0.06, 1.0  # s
AGREEMENT = 0.6  # the least ratio of the two distances, which leaves room for a filter's lag
VERDICT, MOST_CREDIT = 4, 20
_UNITS = {
    1 / math.tau: "turns a second",
    180 / math.pi: "degrees a second",
    60 / math.tau: "rpm",
    1000: "mm/s",
}


class VelocityCheck:
    def __init__(self) -> None:
        self.fault = ""
        """How they disagree, once they clearly do."""
        self._seconds = self._moved = self._reported = self._roughness = self._last_step = 0.0
        self._doubt = 0
        self._ratios: list[float] = []

    def add(self, elapsed: float, step: float, velocity: float) -> None:
        """`velocity` is the mean of those reported before and after the `step`."""
        self._roughness += 0.1 * (abs(step - self._last_step) - self._roughness)
        self._last_step = step
        self._seconds += elapsed
        self._moved += step
        self._reported += velocity * elapsed
        if self._seconds < SHORTEST:
            return
        if max(abs(self._moved), abs(self._reported)) > STRETCH + 3 * self._roughness:
            self._compare(self._reported / self._moved if self._moved else math.inf)
        elif self._seconds < LONGEST:
            return
        self._seconds = self._moved = self._reported = 0.0

    def _compare(self, ratio: float) -> None:
        if AGREEMENT < ratio < 1 / AGREEMENT:
            self._doubt = max(self._doubt - 2, -MOST_CREDIT)
            self._ratios.clear()
            return
        self._doubt += 1
        self._ratios.append(ratio)
        if self._doubt >= VERDICT:
            self.fault = _in_words(sorted(self._ratios)[len(self._ratios) // 2])


def _in_words(ratio: float) -> str:
    if ratio == 0.0:
        return "its velocity is always 0 while it moves"
    if math.isinf(ratio):
        return "it has a velocity while its position stays the same"
    if -1 / AGREEMENT < ratio < -AGREEMENT:
        return "its velocity has the wrong sign"
    units = [f", as if in {name}" for factor, name in _UNITS.items() if 0.8 < abs(ratio) / factor < 1.25]
    return f"its velocity is {ratio:.2g} times what its positions show{''.join(units)}"
