"""Importing this registers the built-in tasks with Gymnasium, as `nac_control/CartPole-v0` and so on."""

import gymnasium

_ENTRY_POINT = "nac_control.world.task_env:TaskEnv"
for _name in ("Balance", "Pendulum", "CartPole", "SwingUp", "Acrobot"):
    gymnasium.register(f"nac_control/{_name}-v0", _ENTRY_POINT, kwargs={"task": _name.lower()})
