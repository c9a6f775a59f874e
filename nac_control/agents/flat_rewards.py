"""Two kinds of reward that say nothing about where to go, recognised from the data alone."""

import numpy as np

from nac_control.agents.steps import Steps

STRAYING_COST = 0.5
"""The share of the reward that is lost far from the start."""


def nothing_found(steps: Steps) -> bool:
    """Whether no episode has ended, and rewards have been no more than a cost of effort."""
    if not steps.alive.all():
        return False
    actions = steps.actions.astype(float)
    efforts = np.vstack([np.ones(steps.size), actions, np.abs(actions), actions**2])
    prices = np.linalg.lstsq(efforts @ efforts.T, efforts @ steps.rewards, rcond=None)[0]
    return bool(np.abs(steps.rewards - prices @ efforts).max() <= 1e-4 * np.abs(steps.rewards).max())


def with_ties_broken(steps: Steps, observation_size: int) -> Steps:
    """If every step short of a fall pays the same, prefer the states near to where episodes start.

    All safe policies tie under such a reward, so the actor would wander until it met an edge.
    """
    paid = steps.rewards[steps.alive]
    if not 0 < len(paid) < steps.size or not 0 < paid.min() == paid.max():
        return steps
    home = steps.states[:observation_size, np.roll(~steps.continued, 1)].mean(axis=1, keepdims=True)
    distance = np.square(steps.next_states[:observation_size] - home, dtype=float).mean(axis=0)
    return steps._replace(rewards=steps.rewards * (1 - STRAYING_COST * distance / (1 + distance)))
