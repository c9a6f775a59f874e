"""When a stage ends, and what it changes in an episode."""

import math
from dataclasses import replace

import numpy as np

from nac_control.agents.staged import Staged
from nac_control.data.progress import Progress
from nac_control.settings import Settings
from nac_control.settings.stages import Stage
from nac_control.world.spaces import Array, End


class Curriculum:
    def __init__(self, agent: Staged) -> None:
        self._agent = agent

    @property
    def on_last_stage(self) -> bool:
        return self._agent.stage == len(self._agent.views) - 1

    def judge(self, reached: Array, action: Array, reward: float, end: End, steps: int) -> tuple[float, End]:
        """The stage's reward and end, given the task's."""
        view = self._agent.view
        if end <= End.TIME_LIMIT and view.past_limits(reached):
            end = End.FAILED
        elif not end and steps == view.stage.episode_steps:
            end = End.TIME_LIMIT
        score = float(view.reward(reward, reached, action))
        return score if math.isfinite(score) else 0.0, end

    def close_episode(self, progress: Progress) -> None:
        """Open the next stage if this one is over. The last lasts as long as the run."""
        if self.on_last_stage:
            return
        progress.stage_returns.append(progress.episode_reward)
        if is_over(self._agent.view.stage, progress.stage_returns):
            progress.stage, progress.stage_returns = progress.stage + 1, []
            self._agent.open(progress.stage)

    def task_settings(self, settings: Settings) -> Settings:
        stage = self._agent.view.stage
        angle = settings.start_angle if stage.start_angle is None else stage.start_angle
        spread = settings.start_spread if stage.start_spread is None else stage.start_spread
        return replace(settings, start_angle=angle, start_spread=spread)


def is_over(stage: Stage, returns: list[float]) -> bool:
    if len(returns) == stage.until_episodes:
        return True
    if len(returns) < stage.window:
        return False
    means = np.convolve(returns, np.ones(stage.window), "valid") / stage.window
    if stage.until_return is not None and means[-1] >= stage.until_return:
        return True
    since_best = len(means) - 1 - int(np.argmax(means))
    return stage.until_stalled is not None and since_best >= stage.until_stalled
