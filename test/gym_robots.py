"""Gymnasium environments that stand for a motor: each notes in `motor.txt` whether it was left on."""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict


class Motor(gymnasium.Env):
    observation_space = action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, breaks_at=None):
        self.steps, self.breaks_at = 0, breaks_at
        Path("motor.txt").write_text("on")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        if self.steps == self.breaks_at:
            raise ConnectionError("the cable came out")
        if self.steps == 30:
            Path("running").touch()
        return action, -abs(float(action[0])), False, False, {}

    def close(self):
        Path("motor.txt").write_text("off")


class Unusable(Motor):
    observation_space = Dict({"angle": Box(-1.0, 1.0, (1,))})


gymnasium.register("Motor-v0", Motor, max_episode_steps=20)
gymnasium.register("Breaking-v0", Motor, max_episode_steps=20, kwargs={"breaks_at": 50})
gymnasium.register("Unusable-v0", Unusable)
