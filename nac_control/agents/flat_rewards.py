"""Three kinds of reward that say little about where to go, recognised from the data alone."""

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
    if not len(paid) or not 0 < paid.min() == paid.max():
        return steps
    home = steps.states[:observation_size, np.roll(~steps.continued, 1)].mean(axis=1, keepdims=True)
    distance = np.square(steps.next_states[:observation_size] - home, dtype=float).mean(axis=0)
    return steps._replace(rewards=steps.rewards * (1 - STRAYING_COST * distance / (1 + distance)))


def with_scores_spread(steps: Steps) -> Steps:
    """If rewards come only as episodes end, share each time limit's evenly among that episode's steps.

    Such a score is for the whole episode, and not for the state that it happened to stop in
    (Gangwani, Zhou and Peng, 2020).
    """
    if steps.rewards[steps.continued].any():
        return steps
    ends = np.flatnonzero(~steps.continued)
    lengths = np.diff(ends, prepend=-1)
    shares = np.repeat(steps.rewards[ends] * steps.alive[ends] / lengths, lengths)
    return steps._replace(rewards=np.where(steps.alive, shares, steps.rewards))
