"""Help with a flat reward: one that, short of an episode's end, does not depend on the state."""

from dataclasses import replace

import numpy as np

from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.world.objective import Objective
from nac_control.world.spaces import Array, End


def flat_surplus(batch: Batch, acting: Scaling) -> Array | None:
    """What each step paid beyond the price of its action; None if the reward is not flat."""
    actions, running = acting.scaled(batch.actions), batch.ends == End.RUNNING
    efforts = np.column_stack([np.ones(len(batch)), actions, np.abs(actions), actions**2])
    surplus = batch.rewards - efforts @ np.linalg.lstsq(efforts[running], batch.rewards[running], None)[0]
    surplus[np.abs(surplus) <= 1e-6 * np.abs(batch.rewards).max()] = 0.0
    return surplus if running.any() and not surplus[running].any() else None


def with_direction(
    batch: Batch, surplus: Array, objective: Objective, seeing: Scaling, discount: float
) -> Batch:
    """The same transitions, with rewards that tell a better state from a worse one."""
    # No state shows that time is up, so what is paid then is the whole episode's (Gangwani and others, 2020).
    scores, stretches = surplus * (batch.ends == End.TIME_LIMIT), np.cumsum(batch.first)
    rewards = batch.rewards - scores + np.bincount(stretches, scores)[stretches] / batch.stretch_lengths
    # In a balance all safe policies tie, and the actor would wander until it met an edge.
    falls = objective.falls(batch.rewards, batch.ends)
    if falls.any() and objective.balances is not False and not scores.any():
        offsets = seeing.scaled(batch.next_observations) - seeing.scaled(
            objective.centre(batch.observations[batch.first])
        )
        worth = max(np.abs(rewards[~falls]).mean(), (1 - discount) * np.abs(rewards).max())
        rewards += worth * ~batch.terminal / (1 + np.square(offsets).mean(axis=1))
    return replace(batch, rewards=rewards)
