import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nac_control
from nac_control.agents import make_agent
from nac_control.agents.natural import refining
from nac_control.bench import falls, paper
from nac_control.cli import main
from nac_control.compiled import COMPILED
from nac_control.data.transitions import Transition
from nac_control.errors import InputError
from nac_control.policies.features import KINDS
from nac_control.training import fused
from nac_control.training.configure import resolve
from nac_control.training.evaluation import Tester as PolicyTester
from nac_control.training.train import Training
from nac_control.world.objective import Objective
from nac_control.world.spaces import End, Spaces
from nac_control.world.tasks import CartPole

SHORT = {"seed": 1, "episode_steps": 300}
UNTIL_BALANCED = {**SHORT, "episodes": 10, "stop_when_balanced": 1}
needs_numba = pytest.mark.skipif(not COMPILED, reason="needs numba")


def random_falls(task, episodes, **given):
    """A fresh agent, and the transitions of a policy that never learned."""
    training = Training({**SHORT, "task": task, "episodes": episodes, **given})
    trainer = training.trainer
    trainer.agent.fits = False
    training.run()
    return make_agent(training.world.spaces, training.settings), trainer.take_batch()


def balances(agent):
    return not any(
        episode.failed for episode in PolicyTester(agent.settings).score(agent.policy(), 2).episodes
    )


@pytest.mark.parametrize(
    "given",
    [
        {"task": "pendulum"},
        {"task": "pendulum", "algorithm": "aknac", "plant.force_noise": 10},
        {"task": "pendulum", "discrete": False},
        {"task": "pendulum", "features": "radial"},
        {"task": "pendulum", "natural_gradient": False},
        {"task": "cartpole"},
        {"task": "cartpole", "discrete": True},
        {"task": "cartpole", "features": "polynomial"},
        {"task": "cartpole", "control_rate": 100, "plant.lag_steps": 3, "max_force": 40, "plant.friction": 2},
    ],
    ids=str,
)
def test_it_balances_within_a_few_falls(given):
    assert nac_control.train(**UNTIL_BALANCED, **given).first_balanced <= 6


@needs_numba
@pytest.mark.parametrize("algorithm", ["ntd", "td-nac", "knac", "aknac"])
def test_the_per_step_updates_learn_by_themselves(algorithm):
    given = {**UNTIL_BALANCED, "episodes": 400, "algorithm": algorithm, "rehearsal": False}
    assert nac_control.train(**given).first_balanced


def test_it_balances_when_the_reward_only_counts_steps():
    pytest.importorskip("gymnasium")
    assert nac_control.train("gym:CartPole-v1", **UNTIL_BALANCED).first_balanced <= 6


@needs_numba
def test_fourier_features_learn_to_swing_up():
    pytest.importorskip("gymnasium")
    result = nac_control.train("gym:Pendulum-v1", features="fourier", episodes=40, seed=2)
    assert np.mean([episode.total_reward for episode in result.episodes[-10:]]) > -700  # from -1200


@pytest.mark.parametrize("task", ["pendulum", "cartpole"])
def test_random_falls_are_enough_to_fit_a_balancing_policy(task):
    agent, batch = random_falls(task, 30)
    agent.fit(replace(batch, probabilities=batch.probabilities * np.nan), offline=True)
    assert balances(agent)


def test_a_glitch_among_the_stored_transitions_does_no_harm():
    agent, batch = random_falls("cartpole", 30)
    batch.next_observations[100, 3] = batch.observations[101, 3] = 1e9
    agent.fit(batch, offline=True)
    assert balances(agent)


@pytest.mark.parametrize("task", ["cartpole", "swingup"])
def test_a_change_of_units_changes_only_the_units_of_the_policy(task):
    agent, batch = random_falls(task, 4, episode_steps=60)
    units = 1000.0 ** np.linspace(-1, 1, agent.spaces.observation_size)
    spaces = replace(agent.spaces, low=agent.spaces.low * 1e3, high=agent.spaces.high * 1e3)
    objective = Objective(agent.objective.goal * units + 5, agent.objective.balances, tells_falls=True)
    agent = make_agent(agent.spaces, agent.settings, replace(objective, goal=agent.objective.goal))
    other = make_agent(spaces, agent.settings, objective)
    observations, following = batch.observations * units + 5, batch.next_observations * units + 5
    agent.fit(batch)
    other.fit(
        replace(
            batch,
            observations=observations,
            next_observations=following,
            actions=batch.actions * 1e3,
            rewards=batch.rewards * 1e-4,
        )
    )
    expected = [agent.policy().act(observation) for observation in batch.observations[:20]]
    assert np.ptp(expected) > 1.0
    np.testing.assert_allclose(
        [other.policy().act(row) / 1e3 for row in observations[:20]], expected, atol=0.01
    )


@needs_numba
def test_it_soon_balances_again_when_the_plant_changes():
    assert 1 <= falls.relearn({"task": "cartpole", "seed": 1, "episodes": 12, "episode_steps": 600}) <= 5


@pytest.mark.parametrize(
    ("calm_steps", "has_fall", "changes"), [(100, True, True), (100, False, False), (10_000, True, False)]
)
def test_neither_one_push_nor_a_memory_without_falls_undoes_a_policy(calm_steps, has_fall, changes):
    agent, batch = random_falls("cartpole", 3)
    agent.fit(batch)
    before = agent.state()
    before["steps"] += calm_steps
    agent.restore(before)
    odd = replace(batch, actions=-batch.actions, ends=batch.ends * has_fall)
    agent.fit(odd)
    assert np.array_equal(agent.state()["omega"], before["omega"]) != changes
    agent.fit(odd)
    assert np.array_equal(agent.state()["omega"], before["omega"]) != has_fall


@needs_numba
def test_a_proven_gibbs_policy_keeps_far_from_the_point_of_no_return():
    training = Training({"task": "pendulum", "seed": 0, "episodes": 30})
    training.run()
    lean = training.trainer.memory.batch().observations @ [1.0, 0.25]
    assert np.abs(lean).max() < 0.3  # past about 0.5, the full force no longer saves the pole


@pytest.mark.parametrize("algorithm", ["ntd", "knac"])
@pytest.mark.parametrize(
    "fault", [{"reward": np.nan}, {"reward": 1e300}, {"observation": np.array([np.inf, np.nan])}], ids=str
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_update_that_is_not_finite_is_dropped_and_counted(algorithm, fault):
    agent, batch = random_falls("pendulum", 3, algorithm=algorithm)
    agent.fit(batch)
    before, state, force = agent.state(), np.array([0.1, 0.2]), np.array([50.0])
    agent.learn(Transition(state, force, 0.5, 1.0, state, End.RUNNING, True)._replace(**fault), force)
    assert agent.dropped_updates == 1
    assert all(
        np.array_equal(agent.state()[name], before[name]) for name in ("omega", "critic", "covariance")
    )


def test_a_fit_that_is_not_finite_is_dropped_and_counted():
    agent, batch = random_falls("cartpole", 3)
    agent.fit(batch)
    before = agent.state()
    agent.fit(replace(batch, actions=batch.actions * 1e200))
    assert agent.dropped_updates == 1
    assert all(np.array_equal(agent.state()[name], before[name]) for name in ("omega", "critic", "sigma"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_grown_agent_acts_as_before_and_resumes(kind):
    small, batch = random_falls("pendulum", 5, features=kind, discrete=False)
    small.fit(batch)
    spaces = Spaces(
        ("rate", "new", "angle"), ("lift", "force"), np.array([1.0, -50.0]), np.array([3.0, 50.0])
    )
    grown, resumed = make_agent(spaces, small.settings), make_agent(spaces, small.settings)
    grown.inherit(small)
    resumed.restore(grown.state())
    for angle, rate in batch.observations[::4]:
        expected = [1.0, small.policy().act([angle, rate])]
        np.testing.assert_allclose(resumed.policy().action([rate, 7.0, angle]), expected, atol=1e-5)


def test_too_many_observations_are_refused_with_the_algorithms_that_take_them():
    spaces = Spaces(tuple(f"o{index}" for index in range(33)), ("u",), -np.ones(1), np.ones(1))
    with pytest.raises(InputError, match=r"at most 32 observations.*33.*fac"):
        make_agent(spaces, resolve({}))


@needs_numba
@pytest.mark.parametrize(
    "given",
    [
        {"task": "pendulum", "plant.force_noise": 10},
        {"task": "pendulum", "preset": "paper", "algorithm": "td-nac"},
        {"task": "cartpole", "memory": 500},
        {"task": "cartpole", "episode_steps": 1500, "episodes": 8, "plant.dead_band": 1.0},
    ],
    ids=str,
)
def test_the_fused_loop_gives_the_same_run_to_the_bit(given, monkeypatch):
    calls, compiled = [], fused._run
    monkeypatch.setattr(fused, "_run", lambda *arguments: calls.append(1) or compiled(*arguments))
    quick, stepwise = (Training({**SHORT, "episodes": 6, **given}) for _ in range(2))
    stepwise.trainer.on_transition.append(lambda *_: None)
    expected = stepwise.run().episodes
    assert not calls
    assert quick.run().episodes == expected
    assert len(calls) >= 6
    ours, theirs = quick.trainer.checkpoint(), stepwise.trainer.checkpoint()
    np.testing.assert_equal([ours.agent, ours.memory, ours.rng], [theirs.agent, theirs.memory, theirs.rng])


def test_trials_that_stopped_early_count_as_balanced_from_then_on():
    assert paper.mean_lengths([[10, 100], [20, 40, 60]], 3, 100).tolist() == [15, 70, 80]


@needs_numba
def test_bench_paper_draws_the_figure_and_finds_aknac_near_its_published_count(capsys):
    assert main(["bench", "paper", "--case", "aknac", "--seeds", "2", "--jobs", "1", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert 150 <= figures["aknac"]["episodes_to_2900"] <= 240
    assert Path(figures["figure"]).read_bytes().startswith(b"\x89PNG")


def test_bench_falls_counts_the_seeds_that_never_balance(capsys):
    arguments = ["bench", "falls", "--case", "varied", "--seeds", "2", "--jobs", "1", "--json"]
    assert main([*arguments, "--episodes", "1"]) == 0
    counts = json.loads(capsys.readouterr().out)["varied"]["first_balanced_episode"]
    assert (counts["never"], counts["median"]) == (2, None)


def cost_and_falls(seed, pushes=False, **given):
    """Of the tenth minute, and of all ten."""
    training = Training({"task": "cartpole", "seed": seed, "episodes": 12, **given})
    trainer, state, rng = training.trainer, training.world.simulator.state, np.random.default_rng(seed)

    def push(_):
        if trainer.progress.steps % 250 == 0 and 5000 < trainer.progress.steps < 12_000:
            state[3] += rng.uniform(-0.5, 0.5)

    trainer.on_transition += [push] * pushes
    falls = sum(episode.failed for episode in training.run().episodes)
    return 1.0 - trainer.memory.batch(1500).rewards.mean(), falls


@needs_numba
@pytest.mark.parametrize(
    ("given", "most"),
    [
        ({"plant.dead_band": 1.0}, 0.8),
        ({"plant.zero_drift": 0.015 / 600}, 0.8),
        ({}, 1.1),
        ({"pushes": True}, 1.3),
    ],
    ids=str,
)
def test_the_per_step_actor_saves_a_fifth_where_the_model_is_wrong_and_does_no_harm_elsewhere(given, most):
    on, off = (
        np.array([cost_and_falls(seed, **given, **step) for seed in range(8)])
        for step in ({}, {"actor_step": 0})
    )
    assert np.exp(np.log(on[:, 0] / off[:, 0]).mean()) < most
    assert on[:, 1].sum() <= off[:, 1].sum()


def test_a_wild_critic_cannot_throw_the_policy_far():
    training = Training({"task": "cartpole", "seed": 0, "steps": 5200, "episode_steps": 6000})
    training.run()
    agent, (transition,) = training.trainer.agent, training.trainer.memory.batch(1).transitions()
    assert agent.refiner.age > refining.WARM_UP
    before = agent.policy().act(transition.observation)
    agent.refiner.weights[:5] = 1e6
    agent.step(transition._replace(first=True))
    assert 0 < abs(agent.policy().act(transition.observation) - before) < 0.02


@needs_numba
def test_a_run_resumes_exactly_while_it_refines_and_also_with_the_actor_switched():
    given = {"task": "cartpole", "seed": 0, "plant.dead_band": 1.0}
    whole = nac_control.train(**given, episodes=8).episodes
    nac_control.train(**given, episodes=6, out="half")
    assert nac_control.train(policy="half", episodes=2).episodes == whole[6:]
    still = nac_control.train(policy="half", episodes=1, actor_step=0, out="still")
    assert not nac_control.train(policy="still", episodes=1, actor_step=0.01).episodes[0].failed
    assert still.episodes != whole[6:7]


class Pointed(CartPole):
    def reward(self, observation, action):
        return 1 - np.abs(observation) @ [1, 0, 1, 0.3]


@needs_numba
def test_a_reward_that_is_never_at_its_best_does_not_keep_the_motor_shaking():
    training = Training({"task": f"{__name__}:Pointed", "seed": 1, "episodes": 1, "episode_steps": 15_000})
    training.run()
    assert training.trainer.agent.refiner.exploration < 0.1


@needs_numba
def test_a_fall_undoes_what_was_refined():
    training = Training({"task": "cartpole", "seed": 0, "episodes": 10, "plant.zero_drift": 5e-5})
    training.run()
    trainer, agent = training.trainer, training.trainer.agent
    assert np.abs(agent.actor.weights - agent.critic.anchor).max() > 0.5
    trainer.begin(training.world.reset(10))
    trainer.step(np.array([0, 0, 0.6, 0]), 0.0, End.FAILED)
    assert np.abs(agent.actor.weights - agent.critic.anchor).max() < 0.11
