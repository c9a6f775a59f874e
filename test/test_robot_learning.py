"""The default learner on described robots: system identification, falls, goals and stages."""

from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control import dynamics
from nac_control.agents.fading import FAINTEST
from nac_control.bench import robots
from nac_control.bench.trials import Bench
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch
from nac_control.policies.stochastic import DEAD_BAND
from nac_control.settings.files import shipped_robots
from nac_control.training import rollout
from nac_control.training.train import Training
from nac_control.world.spaces import Spaces

pytest.importorskip("mujoco")
MOST_FALLS = {"pendubot": 8, "double_cartpole": 6}


@pytest.mark.parametrize("rate", [50, 250])
def test_a_joints_lag_dead_band_and_gain_are_identified_at_any_rate(rate):
    rng, steps, late = np.random.default_rng(0), 10 * rate, round(0.04 * rate)
    actions = np.repeat(rng.uniform(-1, 1, 500), rate // 50)
    efforts = np.r_[np.zeros(late), actions - actions.clip(-0.16, 0.16)]
    states = np.zeros((steps + 1, 2))
    for step, (position, velocity) in enumerate(states[:-1]):
        change = (20 * efforts[step] - 30 * position - 4 * velocity) / rate
        states[step + 1] = position + (velocity + change / 2) / rate, velocity + change
    zeros = np.zeros(steps)
    batch = Batch(states[:-1], actions[:, None], zeros, zeros, states[1:], zeros, np.arange(steps) == 0)
    spaces = Spaces(("arm_position", "arm_velocity"), ("arm_effort",), -np.ones(1), np.ones(1), rate=rate)
    model = dynamics.local_model(spaces, Scaling.between(states.min(0), states.max(0)))
    model.fit(batch, np.ones(steps), rng)

    assert model.dead_bands == pytest.approx([0.16], abs=0.03)
    rest, push = np.zeros((1, 2)), np.ones((1, 1))
    assert model.predict(model.history.steady(rest, 1.0), push).changes[0, 1] * rate == pytest.approx(20, 0.2)
    assert abs(model.predict(model.history.steady(rest), push).changes[0, 1] * rate) < 1


@pytest.mark.parametrize("robot", shipped_robots())
def test_each_shipped_robot_balances_after_a_few_falls(robot):
    trial = robots.learn({"config": robot, "seed": 0, "episode_steps": 500}, varied=False, seconds=0)
    assert trial["before"] <= MOST_FALLS.get(robot, 3)


@pytest.mark.parametrize(
    "given",
    [
        {"config": "pwm_cartpole", "control_rate": 200, "plant.dead_band": 0.2, "episode_steps": 2000},
        {"config": "furuta", "max_force": 10, "plant.counts": [400, 20480], "plant.dead_band": 2},
        {"config": "two_motor_arm", "max_force": 15},
        {"config": "balancer", "base.joint": "", "base.field": "", "base.limit": "inf"},
    ],
)
def test_so_do_harder_builds(given):
    assert robots.learn({"seed": 0, "episode_steps": 500, **given}, varied=False, seconds=0)["before"] <= 8


def test_the_policy_makes_up_for_a_dead_band_as_the_agent_does():
    training = Training(
        {"config": "furuta", "seed": 0, "steps": 1500, "episode_steps": 500, "plant.dead_band": 1}
    )
    policy, agent = training.run().policy, training.trainer.agent
    assert agent.actor.frame[DEAD_BAND] == pytest.approx([0.9], abs=0.3)
    agent.exploration, agent.refiner.exploration[()] = 1e-12, 0.0
    for observation in np.random.default_rng(0).normal(size=(50, 4)) * np.geomspace(1e-4, 1, 50)[:, None]:
        assert policy.action(observation) == pytest.approx(agent.act(observation)[0])


@pytest.mark.parametrize(
    "robot", ["", "pwm_cartpole", "stepper_cartpole", "furuta", "two_motor_arm", "servo_arm"]
)
def test_goals_across_the_range_are_reached_without_a_fall(robot):
    assert max(robots.follow({"task": "balance", "config": robot, "seed": 0, "episode_steps": 750})) < 0.03


def test_a_frozen_policy_follows_goals():
    nac_control.train(config="two_motor_arm", seed=0, stop_when_balanced=1, episode_steps=750, out="run")
    assert max(robots.follow({"policy": "run", "learn": False, "seed": 1, "episode_steps": 50})) < 0.03


def test_an_early_goal_ends_exploration_only_once_there_is_a_policy():
    hanging = {"config": "two_motor_arm", "shoulder.offset": 0, "shoulder.limit": 3, "elbow.limit": 3}
    training = Training({**hanging, "max_force": 1, "seed": 0, "episode_steps": 300})
    trainer = training.trainer
    trainer.settle()
    assert trainer.agent.exploration == 1
    rollout.run_episode(trainer, training.world)
    assert trainer.agent.exploration == FAINTEST and trainer.memory.fresh == 0
    rollout.run_episode(trainer, training.world)
    assert trainer.memory.fresh == 300


def test_stages_open_an_arms_sensors_and_motors_one_by_one():
    stages = [
        {"observations": ["shoulder"], "actions": ["shoulder"], "until_episodes": 2},
        {"actions": ["shoulder"], "until_episodes": 1},
        {},
    ]
    training = Training(
        {"config": "servo_arm", "seed": 0, "stages": stages, "episodes": 5, "episode_steps": 250}
    )
    result, actions = training.run(), training.trainer.take_batch().actions
    closed = sum(episode.steps for episode in result.episodes[:3])
    assert [episode.stage for episode in result.episodes] == [1, 1, 2, 3, 3]
    assert not actions[:closed, 1].any() and actions[closed:, 1].any()
    assert result.episodes[-1].total_reward > 245 and result.policy.action([0, 0, 0.1, 0])[1] < 0


def test_a_run_at_a_high_rate_resumes_in_the_middle_of_held_noise():
    run = {"config": "furuta", "seed": 0, "control_rate": 250, "episode_steps": 200}
    unbroken = nac_control.train(steps=500, **run)
    nac_control.train(steps=123, out="first", **run)
    assert nac_control.train(steps=377, policy="first").episodes[-1] == unbroken.episodes[-1]


def test_twenty_joints_balance_with_the_default_algorithm():
    names = [f"joint_{number}" for number in range(20)]
    link = (
        '<body><joint name="{}" axis="0 1 0" armature=".01"/><geom size=".02" pos="0 0 .1" mass=".2"/></body>'
    )
    bodies = "".join(map(link.format, names))
    Path("many.xml").write_text(
        f'<mujoco><option><flag contact="disable"/></option><worldbody>{bodies}</worldbody></mujoco>'
    )
    robot = {"joints": names, "motors": names, "max_force": 0.5, "plant.model": "many.xml"}
    result = nac_control.train(
        seed=0, episode_steps=200, episodes=6, stop_when_balanced=1, out="run", **robot
    )
    assert result.first_balanced and not result.dropped_updates


def test_the_suite_counts_falls_on_other_builds(tmp_path, monkeypatch):
    monkeypatch.setattr(robots, "BRIEF_SECONDS", 1.0)
    bench = Bench(tmp_path, 2, 0, ["varied-torque_pendulum"], {"episode_steps": 300}, jobs=1)
    figures = robots.run(bench)["varied-torque_pendulum"]
    assert len(figures["by_seed"]) == 2 and figures["falls_before_a_balance"]["worst"] <= 3
