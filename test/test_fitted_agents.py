from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from slopes import finite_differences, scramble

import nac_control
from nac_control.agents import make_agent
from nac_control.agents.fitted import fac
from nac_control.agents.fitted.flat_rewards import flat_surplus, with_direction
from nac_control.bench import continuous
from nac_control.bench.trials import Bench
from nac_control.data.scaling import Scaling
from nac_control.data.transitions import Batch, Transition
from nac_control.policies.inputs import with_squares
from nac_control.training.configure import resolve
from nac_control.training.evaluation import Tester as PolicyTester
from nac_control.training.train import Training
from nac_control.world.objective import Objective
from nac_control.world.spaces import End, Spaces

FITTED = ("cacla", "nfq", "nfac", "fac")
PLAIN = Spaces(("x",), ("push",), np.array([-1.0]), np.array([3.0]), np.linspace([-1.0], [3.0], 9))


def agent_for(algorithm, spaces=PLAIN, **given):
    return make_agent(spaces, resolve({"algorithm": algorithm, "task": "gym:unused", "seed": 0, **given}))


def play(agent, episodes, unit=1.0, offset=0.0, reward_unit=1.0, length=50):
    """A bandit whose best action is at 0.5 + 0.3·x of the range, for x in ±1. Gives the last batch."""
    rng, spaces, rows = np.random.default_rng(0), agent.spaces, []
    for _ in range(episodes):
        for x in rng.uniform(-1, 1, (length, spaces.observation_size)):
            seen = x * unit + offset
            action, probability = agent.act(seen)
            miss = (action - spaces.low) / (spaces.high - spaces.low) - 0.5 - 0.3 * x[0]
            rows.append(
                Transition(seen, action, probability, -reward_unit * miss @ miss, seen, End.FAILED, True)
            )
            agent.learn(rows[-1], action)
        batch = Batch(*map(np.array, zip(*rows, strict=True)), fresh=length)
        agent.fit(batch)
    return batch


def random_episodes(task, episodes):
    training = Training({"algorithm": "nfq", "task": task, "episodes": episodes, "seed": 0})
    training.trainer.request_fit = lambda: None
    training.run()
    batch = training.trainer.take_batch()
    return replace(batch, probabilities=batch.probabilities * np.nan), training.world.spaces


@pytest.mark.parametrize(
    ("algorithm", "given", "episodes"),
    [
        ("cacla", {}, 30),
        ("nfq", {}, 3),
        ("nfq", {"preset": "paper", "action_noise": 0.5}, 4),
        ("nfac", {}, 4),
        ("nfac", {"preset": "paper", "action_noise": 0.3}, 20),
        ("fac", {}, 3),
        ("fac", {"preset": "paper"}, 4),
    ],
)
@pytest.mark.parametrize(
    ("unit", "offset", "force_unit", "reward_unit"),
    [(1, 0, 1, 1), (1e-4, 50, 1e3, 1e6), (1e5, 0, 1e-3, 1e-7)],
)
def test_the_best_action_is_found_in_any_units(
    algorithm, given, episodes, unit, offset, force_unit, reward_unit
):
    low, high, choices = (force_unit * part for part in (PLAIN.low, PLAIN.high, PLAIN.choices))
    agent = agent_for(algorithm, replace(PLAIN, low=low, high=high, choices=choices), **given)
    play(agent, episodes, unit, offset, reward_unit)
    policy, probes = agent.policy(), np.linspace(-0.9, 0.9, 7)
    actions = np.array([policy.act([x * unit + offset]) for x in probes]) / force_unit
    assert np.abs(actions - (1 + 1.2 * probes)).mean() < 0.25  # ignoring x would miss by 0.62


def test_fac_learns_several_actions_at_once():
    agent = agent_for("fac", Spaces(("x",), ("a", "b"), np.array([-1.0, 10.0]), np.array([1.0, 12.0])))
    play(agent, 4)
    assert agent.policy().action([0.5]) == pytest.approx([0.3, 11.3], abs=0.12)


def test_facs_actor_gradient_equals_finite_differences():
    agent = agent_for("fac", activation="tanh", actor_layers=[4], action_history=1)
    actor, critic = scramble(agent.actor.network, 1.0), scramble(agent.critic.network, 0.2)
    states = np.random.default_rng(0).normal(size=(2, 30)).astype(np.float32)
    beyond = np.abs(agent.wishes(states)[0]) > 1
    states = states[:, ~beyond]
    assert 5 < beyond.sum() < 25

    def loss():
        effort = fac.EFFORT_COST * (agent.wishes(states) - agent.rest) ** 2 / 2
        return (effort - critic.forward(states, with_squares(agent.greedy(states)))).sum(dtype=float)

    expected = finite_differences(loss, actor.parameters)
    actor.backward(agent.actor_slopes(states))
    assert actor.gradient == pytest.approx(expected, abs=5e-3)


def test_importance_weights_are_truncated_ratios_of_densities():
    agent = agent_for("fac", preset="paper", action_noise=0.25)
    agent.begin()
    action, probability = agent.act(np.zeros(1))
    assert probability == pytest.approx(norm.pdf(action.item(), 0, 0.5), rel=1e-5)
    seen, flags = np.zeros((3, 1)), np.ones(3, bool)
    batch = Batch(
        seen, seen + 0.5, np.array([2.0, 0.1, np.nan]), np.zeros(3), seen, flags * End.FAILED, flags
    )
    assert agent.importance(agent.steps(batch)) == pytest.approx([norm.pdf(0.5, 0, 0.5) / 2, 1, 1])


@pytest.mark.parametrize(("variance_steps", "reward", "steps"), [(True, -3, 0), (False, 3, 1), (True, 3, 3)])
def test_cacla_steps_toward_an_action_by_how_surprising_its_gain_was(variance_steps, reward, steps):
    agent = agent_for("cacla", variance_steps=variance_steps, actor_layers=[], critic_rate=1e-9)
    seen, rest = np.zeros(1), np.zeros(1)
    for _ in range(20):
        agent.learn(Transition(seen, rest, 1.0, -1.0, seen, End.FAILED, True), rest)
    agent.learn(Transition(seen, rest + 2, 1.0, reward, seen, End.FAILED, True), rest)
    assert agent.policy().act(seen) == pytest.approx(2 * (1 - 0.9**steps), abs=1e-6)


@pytest.mark.parametrize("algorithm", FITTED)
def test_growing_keeps_the_policy_and_then_learns_new_rewards(algorithm):
    small = agent_for(algorithm, action_history=1, fit_rounds=10)
    play(small, 2)
    larger = replace(PLAIN, observation_names=("new", "x"))
    if algorithm != "nfq":
        larger = Spaces(("new", "x"), ("lift", "push"), np.array([2.0, -1.0]), np.array([5.0, 3.0]))
    grown = agent_for(algorithm, larger, action_history=1)
    grown.inherit(small)
    for x in (-0.8, 0.1, 0.7):
        *lift, push = grown.policy().action([123.0, x])
        assert push == pytest.approx(small.policy().act([x]), abs=1e-9)
        assert lift in ([], [2.0])
    play(grown, 40 if algorithm == "cacla" else 5, reward_unit=1000)
    assert grown.policy().action([0.8, 0.0])[-1] - grown.policy().action([-0.8, 0.0])[-1] > 1


@pytest.mark.parametrize("algorithm", FITTED)
def test_an_update_that_overflows_is_dropped_and_counted(algorithm):
    agent = agent_for(algorithm, fit_rounds=2)
    batch = play(agent, 1)
    before, seen = agent.policy().act([0.5]), np.zeros(1)
    agent.fit(replace(batch, rewards=np.resize([1e308, -1e308], len(batch))))
    agent.learn(Transition(seen, seen, 1.0, 1e308, seen, End.RUNNING, True), seen)
    assert (agent.dropped_updates, agent.policy().act([0.5])) == (1, before)
    assert all(np.isfinite(array).all() for array in agent.state().values())


@pytest.mark.parametrize("algorithm", ["nfq", "nfac", "fac"])
def test_thirty_random_episodes_are_enough_offline(algorithm):
    batch, spaces = random_episodes("pendulum", 30)
    settings = resolve({"algorithm": algorithm, "seed": 0, "fit_rounds": 8})
    agent = make_agent(spaces, settings)
    agent.fit(batch, offline=True)
    assert PolicyTester(settings).score(agent.policy(), 2).figures()["steps"] == [3000, 3000]


@pytest.mark.parametrize("algorithm", ["nfq", "nfac"])
def test_the_pendulum_is_balanced_within_twenty_episodes(algorithm):
    assert nac_control.train(algorithm=algorithm, seed=0, episodes=20, stop_when_balanced=1).first_balanced


def test_fac_learns_the_lagging_cartpole():
    given = {"seed": 0, "episodes": 20, "episode_steps": 150, "stop_when_balanced": 1}
    result = nac_control.train("cartpole", algorithm="fac", **given)
    assert result.first_balanced


def test_the_suite_finds_pendulum_v1_solved_within_a_thousand_steps(tmp_path):
    pytest.importorskip("gymnasium")
    figures = continuous.run(Bench(tmp_path, seed_count=1, first_seed=0, cases=["pendulum-v1"]))
    assert figures["pendulum-v1"]["steps"]["median"] <= 1000


def test_the_suite_counts_a_seed_that_fails(tmp_path):
    bench = Bench(tmp_path, seed_count=2, cases=["nfac-pendulum"], settings={"episodes": 1}, jobs=1)
    episodes = continuous.run(bench)["nfac-pendulum"]["episodes"]
    assert (episodes["failures"], episodes["median"]) == (2, np.inf)


def walk(rewards, ends, actions=None):
    """Steps along x from 0, in episodes that end as `ends` says."""
    ends, size = np.array(ends), len(ends)
    first = np.append(True, ends[:-1] > 0)
    actions = np.zeros(size) if actions is None else actions
    batch = Batch(
        np.zeros((size, 1)), actions[:, None], np.ones(size), np.array(rewards, float), None, ends, first
    )
    ages = batch.ages[:, None].astype(float)
    return replace(batch, observations=ages, next_observations=ages + 1)


def directed(batch, objective):
    scaling = Scaling.between(np.array([-5.0]), np.array([5.0]))
    return with_direction(batch, flat_surplus(batch, scaling), objective, scaling, 0.99).rewards


def test_a_reward_is_flat_if_only_actions_and_ends_change_it():
    actions, scaling = np.linspace(-1, 1, 20), Scaling.between(-np.ones(1), np.ones(1))
    effort, last = -0.1 * actions**2, np.arange(20) == 19
    assert not flat_surplus(walk(effort, [0] * 20, actions), scaling).any()
    assert flat_surplus(walk(effort + 7 * last, last * End.SUCCEEDED, actions), scaling) == pytest.approx(
        7 * last
    )
    assert flat_surplus(walk(effort + (np.arange(20) == 7), [0] * 20, actions), scaling) is None


@pytest.mark.parametrize(("step", "fall"), [(1, 1), (1, 0), (0, -1), (1e-6, -1e-4)])
@pytest.mark.parametrize(
    ("objective", "best"), [(Objective(), 0), (Objective(np.array([3.0]), True, tells_falls=True), 2)]
)
def test_in_a_balance_a_flat_reward_is_made_to_prefer_the_goal(step, fall, objective, best):
    rewards = directed(walk([step] * 5 + [fall], [0] * 5 + [End.FAILED]), objective)
    assert rewards.argmax() == best and rewards[:5].min() > step and rewards[5] == fall


def test_a_score_at_the_time_limit_is_spread_but_one_for_a_goal_stays():
    batch = walk([0, 0, 6, 0, 1], [0, 0, End.TIME_LIMIT, 0, End.SUCCEEDED])
    assert directed(batch, Objective(np.zeros(1), False, tells_falls=True)).tolist() == [2, 2, 2, 0, 1]


def test_wide_exploration_ends_at_the_first_fall_and_never_returns():
    agent, seen, flags = agent_for("fac", fit_rounds=1), np.linspace(-1, 1, 20)[:, None], np.zeros(20, bool)
    calm = Batch(seen, seen, np.ones(20), np.ones(20), seen, flags, flags)
    deviations = []
    for batch in (calm, replace(calm, ends=~flags * End.FAILED), calm):
        agent.fit(batch)
        deviations.append(agent.deviation)
    assert deviations == [1.0, 0.2, 0.2]


@pytest.mark.parametrize("algorithm", ["nfq", "nfac", "fac"])
def test_the_first_search_on_hardware_seldom_takes_the_whole_range(algorithm):
    def share_at_full_force(sim):
        agent = agent_for(
            algorithm, replace(PLAIN, low=-PLAIN.high, choices=np.linspace([-3], [3], 9)), sim=sim
        )
        return np.mean([abs(agent.act(np.zeros(1))[0]) == 3 for _ in range(2000)])

    assert share_at_full_force(sim=False) < 0.03 < 0.2 < share_at_full_force(sim=True)
