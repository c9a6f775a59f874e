"""The natural actor-critics' mathematics, against answers found another way."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from scipy.special import log_softmax, softmax
from scipy.stats import norm

from nac_control.agents import make_agent
from nac_control.agents.natural import lqr, lstd
from nac_control.agents.natural.critics import kalman_update
from nac_control.data.history import History
from nac_control.data.transitions import Batch, Transition
from nac_control.policies import features, stochastic
from nac_control.training.configure import resolve
from nac_control.world.spaces import End, Spaces
from nac_control.world.tasks import make_task

FORCES = np.array([[-50.0], [0.0], [50.0]])


def scaled_basis(kind, size):
    basis = features.make_basis(features.KINDS[kind], size)
    basis.scale[:] = np.linspace(-0.2, 0.3, size), np.linspace(0.5, 2.0, size)
    return basis


def random_actor(spaces, kind="fourier"):
    actor = stochastic.make_actor(spaces, scaled_basis(kind, spaces.observation_size), 0.4)
    actor.weights[:] = np.random.default_rng(0).normal(0.0, 0.3, actor.weights.shape)
    return actor


def score(actor, observation, action):
    out = np.zeros(actor.weights.size)
    stochastic.score(actor, np.array(observation, float), np.array(action, float), out)
    return out


def finite_differences(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.array([function(at + step) - function(at - step) for step in steps]) / 2e-6


@pytest.mark.parametrize("kind", features.KINDS)
@pytest.mark.parametrize("size", [1, 2, 5, 13])
def test_a_policys_layers_compute_the_features_that_it_learned_with(kind, size):
    basis, inputs = scaled_basis(kind, size), np.random.default_rng(1).normal(0.0, 0.5, (4, size))
    stepwise = np.zeros((4, len(basis.table) + 1))
    for row, out in zip(inputs, stepwise, strict=True):
        features.expand(basis, row, out)
    np.testing.assert_allclose(features.expand_rows(basis, inputs), stepwise, atol=1e-12)


@pytest.mark.parametrize("kind", features.KINDS)
@pytest.mark.parametrize("choice", range(3))
def test_the_gibbs_score_is_the_gradient_of_the_log_probability(kind, choice):
    actor = random_actor(Spaces(("a", "b"), ("u",), FORCES[0], FORCES[-1], FORCES), kind)
    phi = features.expand_rows(actor.basis, np.array([[0.2, -0.4]]))[0]
    expected = finite_differences(lambda omega: log_softmax(omega @ phi)[choice], actor.weights)
    np.testing.assert_allclose(score(actor, [0.2, -0.4], FORCES[choice]), expected, atol=1e-7)


@pytest.mark.parametrize("action", [(0.3, 4.0), (-1.0, 7.0), (1.0, 2.0), (0.0, 10.0)])
def test_the_gaussian_score_is_the_gradient_of_the_log_probability_even_when_clipped(action):
    low, high = np.array([-1.0, 2.0]), np.array([1.0, 10.0])
    actor = random_actor(Spaces(("a", "b"), ("u", "v"), low, high))
    phi, sigma = features.expand_rows(actor.basis, np.array([[0.2, -0.4]]))[0], 0.2 * (high - low)

    def log_probability(omega):
        draws = norm((low + high) / 2 + sigma * (omega @ phi), sigma)
        clipped = [action <= low, action >= high]
        return np.select(clipped, [draws.logcdf(low), draws.logsf(high)], draws.logpdf(action)).sum()

    expected = finite_differences(log_probability, actor.weights)
    np.testing.assert_allclose(score(actor, [0.2, -0.4], action), expected, atol=1e-6)


@pytest.mark.parametrize("exploration", [1.0, 0.7])
def test_choices_are_drawn_as_often_as_their_stated_probability(exploration):
    actor = random_actor(Spaces(("a",), ("u",), FORCES[0], FORCES[-1], FORCES))
    expected = softmax(actor.weights @ features.expand_rows(actor.basis, np.array([[0.1]]))[0])
    actions = norm.ppf((np.arange(500) + 0.5) / 500)[:, None]
    stated = np.array([stochastic.draw(actor, np.array([0.1]), action, exploration) for action in actions])
    taken = actions == FORCES.T
    expected = expected**exploration**-2 / (expected**exploration**-2).sum()
    np.testing.assert_allclose(taken.mean(0), expected, atol=0.002)
    np.testing.assert_allclose(stated, taken @ expected)


def paper_agent(algorithm, **given):
    settings = resolve({"algorithm": algorithm, "preset": "paper", "seed": 0, **given})
    return make_agent(make_task(settings).spaces, settings)


def paper_features(omega, state, choice):
    """Equations 40 and 42."""
    centres = np.array([(angle, rate) for angle in (-np.pi / 4, 0, np.pi / 4) for rate in (-1, 0, 1)])
    psi = np.r_[1.0, np.exp(-((state - centres) ** 2).sum(1) / 2)]
    return np.r_[np.outer(np.eye(3)[choice] - softmax(omega.reshape(3, 10) @ psi), psi).ravel(), psi]


def random_steps(agent, count):
    """Teaches the agent made-up transitions, and yields each with the ω that it was learned under."""
    rng = np.random.default_rng(2)
    for _ in range(count):
        (state, following), (choice, next_choice) = rng.normal(0.0, 0.7, (2, 2)), rng.integers(3, size=2)
        reward, terminal, omega = rng.random(), bool(rng.random() < 0.2), agent.state()["omega"]
        agent.learn(
            Transition(
                state, FORCES[choice], 1.0, reward, following, End.FAILED if terminal else End.RUNNING, True
            ),
            FORCES[next_choice],
        )
        after = paper_features(omega, following, next_choice) * (not terminal)
        if agent.settings.algorithm in ("aknac", "ntd"):
            after[:30] = 0.0
        yield paper_features(omega, state, choice), after, reward


@pytest.mark.parametrize("algorithm", ["knac", "aknac"])
def test_without_forgetting_the_kalman_critic_is_ridge_regression(algorithm):
    agent = paper_agent(algorithm, forgetting=0)
    x, after, rewards = map(np.array, zip(*random_steps(agent, 200), strict=True))
    h = x - 0.95 * after
    precision = h.T @ h / 0.1 + np.eye(40)
    np.testing.assert_allclose(
        agent.state()["critic"], np.linalg.solve(precision, h.T @ rewards / 0.1), atol=1e-9
    )
    np.testing.assert_allclose(agent.state()["covariance"], np.linalg.inv(precision), atol=1e-9)


@pytest.mark.parametrize("algorithm", ["ntd", "td-nac", "knac", "aknac"])
@pytest.mark.parametrize("natural", [True, False])
def test_the_paper_preset_follows_the_published_equations(algorithm, natural):
    agent = paper_agent(algorithm, natural_gradient=natural)
    w, omega, covariance = np.zeros(40), np.zeros(30), np.eye(40)
    for i, (x, after, reward) in enumerate(random_steps(agent, 50), 1):
        alpha, beta, h = 1e-2 * 1e4 / (1e4 + i ** (2 / 3)), 1e-3 * 1e4 / (1e4 + i), x - 0.95 * after
        if algorithm == "td-nac":
            w = w + alpha * (reward - h @ w) * x
        elif algorithm == "ntd":
            delta = reward - h[30:] @ w[30:]
            w = w + alpha * np.r_[(delta - x[:30] @ w[:30]) * x[:30], delta * x[30:]]
        else:
            covariance = covariance * (1 + 1e-5)
            gain = covariance @ h / (h @ covariance @ h + 0.1)
            w, covariance = w + gain * (reward - h @ w), covariance - np.outer(gain, h @ covariance)
        omega = omega + beta * (w[:30] if natural else (x[:30] @ w[:30]) * x[:30])
    np.testing.assert_allclose(agent.state()["critic"], w, atol=1e-10)
    np.testing.assert_allclose(agent.state()["omega"].ravel(), omega, atol=1e-12)


class Ring:
    """Three states in a ring, and two actions: stay, or move on."""

    states, discount = np.array([[-1.0], [0.0], [1.0]]), 0.8
    choices = np.array([[0.0], [1.0]])
    spaces = Spaces(("s",), ("a",), choices[0], choices[1], choices, "index")
    rewards = np.array([[0.0, 0.3], [1.0, -0.5], [0.2, 0.6]])
    following = np.array([[0, 1], [1, 2], [2, 0]])

    def __init__(self, actor):
        self.actor, self.phi = actor, features.expand_rows(actor.basis, self.states)

    def visits(self, omega):
        """d(s)π(a|s), from equation 7."""
        policy = softmax(self.phi @ omega.T, axis=1)
        moves = np.einsum("sa,sat->st", policy, np.eye(3)[self.following])
        return np.linalg.solve(np.eye(3) - self.discount * moves.T, np.full(3, 1 / 3))[:, None] * policy

    def natural_gradient(self):
        """Equations 18 and 19."""
        omega = self.actor.weights
        gradient = finite_differences(lambda omega: (self.visits(omega) * self.rewards).sum(), omega)
        scores = finite_differences(lambda omega: log_softmax(self.phi @ omega.T, axis=1), omega)
        fisher = np.einsum("isa,sa,jsa->ij", scores, self.visits(omega), scores)
        return np.linalg.pinv(fisher, 1e-8) @ gradient


def test_the_kalman_critics_theta_is_the_natural_gradient():
    given = {"algorithm": "aknac", "discount": Ring.discount, "actor_step": 0, "forgetting": 0}
    agent = make_agent(Ring.spaces, resolve({**given, "task": "gym:Ring", "features": "polynomial"}))
    state = agent.state()
    state["scale"][1] = state["critic_scale"][1] = state["reward_gain"][()] = 1.0
    state["omega"][0] = state["anchor"][0] = 0.4, -0.7, 0.2
    state["covariance"] *= 1e6
    agent.restore(state)
    for s, a in list(np.ndindex(3, 2)) * 10:
        reached, action = Ring.states[Ring.following[s, a]], Ring.choices[a]
        agent.learn(
            Transition(Ring.states[s], action, 1.0, Ring.rewards[s, a], reached, End.RUNNING, True), action
        )
    np.testing.assert_allclose(agent.state()["critic"][:6], Ring(agent.actor).natural_gradient(), atol=1e-4)


def test_rehearsals_theta_is_the_natural_gradient_even_if_the_advantage_does_not_fit(monkeypatch):
    monkeypatch.setattr(lstd, "THETA_RIDGE", 1e-6)
    monkeypatch.setattr(lstd, "XI_RIDGE", 1e-6)
    ring = Ring(random_actor(Ring.spaces, "linear"))
    counts = np.round(ring.visits(ring.actor.weights) * 590).astype(int)
    s, a = np.repeat(list(np.ndindex(3, 2)), counts.ravel(), axis=0).T
    never = np.zeros(len(s), bool)
    reached = ring.states[ring.following[s, a]]
    batch = Batch(ring.states[s], ring.choices[a], never * np.nan, ring.rewards[s, a], reached, never, ~never)
    theta, _ = lstd.LeastSquaresCritic(ring.actor, scaled_basis("polynomial", 1), History(1, 1), batch).solve(
        ring.discount
    )
    np.testing.assert_allclose(theta.ravel(), ring.natural_gradient(), rtol=0.02, atol=0.003)


def test_rehearsal_on_a_known_unstable_plant_reaches_the_riccati_gains():
    a, b = np.array([[1.0, 0.0, 0.0], [0.0, 1.05, 0.1], [0.0, 1.2, 1.05]]), np.array([[0.0], [0.02], [0.4]])
    dynamics, inputs = np.zeros((1, 4, 4)), np.r_[b, [[1.0]]][None]  # the last of z is the last action
    dynamics[0, :3, :3] = a
    known = lqr.LinearQuadratic(dynamics, inputs, np.zeros((4, 4)), np.diag([0.0, 1.0, 0.1, 0.05]), np.eye(4))
    gains, _ = lqr.improve(known, np.zeros((1, 3)), np.array([0.1]), natural=True)
    root, effort = np.sqrt(lqr.DISCOUNT), lqr.DISCOUNT * 0.05
    a, b = root * a[1:, 1:], root * b[1:]
    value = solve_discrete_are(a, b, np.diag([1.0, 0.1]), [[effort]])
    best = -np.linalg.solve(effort + b.T @ value @ b, b.T @ value @ a)
    np.testing.assert_allclose(gains[0], [0.0, *best[0]], rtol=0.02, atol=1e-9)


def filter_with_a_blind_direction(published, truths):
    rng, weights, covariance = np.random.default_rng(3), np.zeros(3), np.eye(3)
    rule = paper_agent("knac", forgetting=0.01).rule._replace(published=published)
    for truth in truths:
        h = rng.normal(size=3)
        h -= h.mean()  # as Gibbs scores do, these sum to zero
        kalman_update(rule, weights, covariance, h, h @ truth, np.zeros(3))
    return weights, covariance


def test_the_covariance_stays_bounded_symmetric_and_positive_where_the_published_one_explodes():
    truths = np.tile([1.0, -1.0, 0.0], (2000, 1))
    assert filter_with_a_blind_direction(True, truths)[1].max() > 1e8
    _, covariance = filter_with_a_blind_direction(False, truths)
    assert np.array_equal(covariance, covariance.T)
    assert 0.005 < np.linalg.eigvalsh(covariance).min() < np.linalg.eigvalsh(covariance).max() < 1.0 + 1e-9


def test_the_filter_follows_a_change_however_long_it_has_run():
    truths = np.repeat([[1.0, -1.0, 0.0], [-2.0, 0.5, 1.5]], [5000, 50], axis=0)
    np.testing.assert_allclose(filter_with_a_blind_direction(False, truths)[0], truths[-1], atol=1e-3)
