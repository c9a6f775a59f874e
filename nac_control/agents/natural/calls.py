"""The per-step kernels as Python calls them.

At each call numba reads every field name of a named tuple, which takes longer than the update itself.
So they travel as plain tuples, and get their names back inside.
"""

from typing import Any

from nac_control.agents.natural.critics import Critic, Rule, learn
from nac_control.compiled import kernel
from nac_control.models.features import Basis
from nac_control.models.stochastic import Actor, draw
from nac_control.world.spaces import Array


def plain(named: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(plain(part) if isinstance(part, tuple) else part for part in named)


@kernel
def call_draw(actor: Any, observation: Array, action: Array, exploration: float) -> float:
    return draw(Actor(Basis(*actor[0]), *actor[1:]), observation, action, exploration)


@kernel
def call_learn(
    rule: Any, actor: Any, critic: Any, transition: Any, next_action: Array, exploration: float
) -> None:
    observation, action, _, reward, following, terminal, first = transition
    named = Rule(*rule), Actor(Basis(*actor[0]), *actor[1:]), Critic(Basis(*critic[0]), *critic[1:])
    learn(
        named[0],
        named[1],
        named[2],
        observation,
        action,
        reward,
        following,
        next_action,
        terminal,
        first,
        exploration,
    )
