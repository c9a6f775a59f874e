"""Exploration fades while a balance lasts, and a fall brings it back."""

from nac_control.compiled import kernel

FULL_STEPS = 1000
HALF_LIFE = 500.0  # steps
HALVINGS = 6
FAINTEST = 0.5**HALVINGS
FADED_STEPS = FULL_STEPS + round(HALVINGS * HALF_LIFE)


@kernel
def exploration_after(calm_steps: int) -> float:
    """The share of an algorithm's own exploration that is left after so many steps without a fall."""
    half_lives = max(calm_steps - FULL_STEPS, 0) / HALF_LIFE
    return 0.5**half_lives if half_lives < HALVINGS else FAINTEST
