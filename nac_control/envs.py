"""Importing this registers the built-in tasks with Gymnasium, as `nac_control/CartPole-v0` and so on."""

import gymnasium

for _name in ("Pendulum", "CartPole", "SwingUp", "Acrobot"):
    gymnasium.register(
        f"nac_control/{_name}-v0", "nac_control.world.task_env:TaskEnv", kwargs={"task": _name.lower()}
    )
