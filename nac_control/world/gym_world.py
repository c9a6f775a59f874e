"""Any Gymnasium environment with a Box observation, as a world."""

import weakref
from dataclasses import replace
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import nac_control.envs  # noqa: F401 - registers the built-in tasks
from nac_control.errors import InputError
from nac_control.settings import Settings
from nac_control.settings.stages import read_stages
from nac_control.world.spaces import Array, End, Spaces

MAX_OBSERVATION_SIZE = 1024


class GymWorld:
    """Observations are named o0, o1, ... and actions a0, a1, ..."""

    applied: Array | None = None

    def __init__(self, settings: Settings, env: Any = None) -> None:
        if any(
            (stage.start_angle, stage.start_spread) != (None, None) for stage in read_stages(settings.stages)
        ):
            raise InputError(f"task {settings.task} chooses its own starts, so a stage cannot set them")
        self.env = _make(settings) if env is None else env
        # An environment may hold a motor at its last action. One that was passed in is its maker's to close.
        self._close = weakref.finalize(self, self.env.close if env is None else lambda: None)
        try:
            self.spaces = replace(_spaces(self.env, settings), rate=_rate(self.env))
        except BaseException:
            self.close()
            raise
        self._seed = settings.seed or 0

    def close(self) -> None:
        self._close()

    def reset(self, episode: int) -> Array:
        seed = np.random.SeedSequence([self._seed, 1, episode]).generate_state(1).item()
        return np.array(self.env.reset(seed=seed)[0], np.float64).ravel()

    def step(self, action: Array) -> tuple[Array, float, End]:
        observation, reward, terminated, truncated, _ = self.env.step(self.spaces.for_user(action))
        end = End.FAILED if terminated else End.TIME_LIMIT if truncated else End.RUNNING
        return np.array(observation, np.float64).ravel(), float(reward), end


def _make(settings: Settings) -> Any:
    try:
        return gymnasium.make(settings.task.removeprefix("gym:"), max_episode_steps=settings.episode_steps)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"task {settings.task}: {error}") from error


def _rate(env: Any) -> float | None:
    """Gymnasium has no standard for it. Its own environments name their step `dt` or `tau`."""
    periods = [getattr(env.unwrapped, name, None) for name in ("dt", "tau")]
    known = [float(period) for period in periods if isinstance(period, Real)]
    return round(1 / known[0], 9) if known and known[0] > 0 else None


def _spaces(env: Any, settings: Settings) -> Spaces:
    seen, actions = env.observation_space, env.action_space
    if not isinstance(seen, Box):
        raise InputError(f"task {settings.task}: the observation space must be a Box, not {seen}")
    if seen.low.size > MAX_OBSERVATION_SIZE:
        raise InputError(
            f"task {settings.task}: {seen.low.size} observations is past the limit of {MAX_OBSERVATION_SIZE}"
        )
    observation_names = tuple(f"o{index}" for index in range(seen.low.size))
    if isinstance(actions, Discrete):
        choices = np.arange(actions.start, actions.start + actions.n, dtype=np.float64)[:, None]
        return Spaces(observation_names, ("a0",), choices[0], choices[-1], choices, "index")
    if not (isinstance(actions, Box) and actions.is_bounded()):
        raise InputError(f"task {settings.task}: actions must be Discrete or a bounded Box, not {actions}")
    low, high = actions.low.astype(np.float64).ravel(), actions.high.astype(np.float64).ravel()
    count = settings.force_levels
    levels = np.linspace(low, high, count) if count and low.size == 1 else None
    action_names = tuple(f"a{index}" for index in range(low.size))
    return Spaces(observation_names, action_names, low, high, levels, str(actions.dtype), actions.shape)
