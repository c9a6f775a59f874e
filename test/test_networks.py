import numpy as np
import pytest
from slopes import finite_differences, scramble

from nac_control.agents.fitted.steps import Steps
from nac_control.data.scaling import Scaling
from nac_control.dynamics.neural import NeuralDynamics
from nac_control.policies.critic import NeuralCritic
from nac_control.policies.network import Network
from nac_control.policies.optimisers import OPTIMISERS, Adam, Rprop
from nac_control.world.spaces import Spaces


def network(activation="tanh", hidden=(6, 5), inputs="abc", outputs="xy"):
    return scramble(Network(inputs, hidden, outputs, activation, np.random.default_rng(0)))


def columns(rows, count=7, seed=1):
    return np.random.default_rng(seed).normal(size=(rows, count)).astype(np.float32)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("hidden", [(), (6,), (6, 5)])
def test_gradients_equal_finite_differences(activation, hidden):
    net, inputs, slopes = network(activation, hidden), columns(3, seed=4), columns(2, seed=2)

    def loss():
        return (net.forward(inputs) * slopes).sum(dtype=float)

    by_parameter, by_input = finite_differences(loss, net.parameters), finite_differences(loss, inputs)
    net.forward(inputs)
    net.backward(slopes)
    assert net.gradient == pytest.approx(by_parameter, abs=5e-3)
    assert net.input_slopes(slopes) == pytest.approx(by_input, abs=5e-3)


def test_regression_descends_the_weighted_squared_error():
    net, inputs, targets, weights = network(), columns(3), columns(2, seed=2), np.linspace(0, 1, 7)
    expected = finite_differences(
        lambda: (weights * (net.forward(inputs) - targets) ** 2).sum() / 2, net.parameters
    )
    before = net.parameters.copy()
    OPTIMISERS["sgd"](net, 0.5).regress(inputs, targets, 1, weights)
    assert (before - net.parameters) * 7 / 0.5 == pytest.approx(expected, abs=5e-3)


def test_the_dynamics_loss_is_squared_error_and_cross_entropy():
    spaces = Spaces(("x",), ("u",), -np.ones(1), np.ones(1))
    dynamics = NeuralDynamics(spaces, Scaling("x"), 0, (6,), np.random.default_rng(0))
    net, inputs, targets = scramble(dynamics.network), columns(3), columns(3, seed=2)
    targets[2] = targets[2] > 0

    def loss():
        *values, end = net.forward(inputs).astype(float)
        squares = ((values - targets[:2]) ** 2).sum() / 2
        return squares + (np.logaddexp(0, 4 * end) / 4 - targets[2] * end).sum()

    expected = finite_differences(loss, net.parameters)
    net.backward(dynamics.slopes(inputs, targets))
    assert net.gradient == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize(("name", "rate"), [("adam", 0.03), ("rprop", 0.03), ("sgd", 0.2)])
def test_each_optimiser_fits_a_curve(name, rate):
    net = Network("x", (16,), "y", "tanh", np.random.default_rng(0))
    inputs = np.random.default_rng(0).uniform(-2, 2, (1, 256))
    OPTIMISERS[name](net, rate).regress(inputs, np.sin(1.5 * inputs), 1500)
    assert np.abs(net.forward(inputs) - np.sin(1.5 * inputs)).mean() < 0.06


def test_adam_without_whitening_is_the_published_rule(monkeypatch):
    monkeypatch.setattr(Adam, "DAMPING", np.inf)
    net = network()
    adam, expected, mean, square = Adam(net, 0.01), net.parameters.astype(float), 0, 0
    net.forward(columns(3))
    for step, gradient in enumerate(columns(5, len(expected)), 1):
        mean = Adam.MOMENTUM * mean + (1 - Adam.MOMENTUM) * gradient
        square = Adam.MEMORY * square + (1 - Adam.MEMORY) * gradient**2
        expected -= 0.01 * mean / (1 - Adam.MOMENTUM**step) / np.sqrt(square / (1 - Adam.MEMORY**step))
        net.gradient[:] = gradient
        adam.step()
    assert net.parameters == pytest.approx(expected, abs=1e-4)


def test_rprop_pauses_and_halves_at_a_change_of_sign_and_then_grows():
    net = Network("", (), "y", "tanh", np.random.default_rng(0))
    rprop, path = Rprop(net, 1.0), []
    for gradient in (5.0, -0.1, -9.0, -2.0):
        net.gradient[:] = gradient
        rprop.step()
        path.append(net.parameters.item())
    assert path == pytest.approx([-1.0, -1.0, -0.5, 0.1])


def test_rescaling_a_critic_changes_no_value():
    critic, inputs = NeuralCritic(Adam(network(outputs="v"), 0.01)), columns(3)
    critic.follow(np.array([-3.0, 5.0]))
    before = critic.values(inputs)
    critic.follow(np.array([100.0, 300.0]))
    assert critic.spread > 20
    assert critic.values(inputs) == pytest.approx(before, abs=1e-4)


def test_a_grown_network_ignores_new_inputs_and_says_zero_at_new_outputs():
    small, large, inputs = network(), network(inputs="cdab", outputs="zyx"), columns(4)
    large.inherit(small)
    x, y = small.forward(inputs[[2, 3, 0]])
    assert large.forward(inputs) == pytest.approx(np.array([0 * x, y, x]), abs=1e-6)


def test_scaling_ignores_a_glitch_and_a_constant_but_not_a_rare_switch():
    rows = np.column_stack([np.linspace(10, 30, 1000), np.full(1000, 7.0), np.zeros(1000)])
    rows[500, 0], rows[3, 2] = 1e9, 1.0
    scaling = Scaling("abc", reach=2.0)
    scaling.cover_most(rows)
    assert scaling.columns(np.array([[30.0, 8.0, 1.0]]))[:, 0] == pytest.approx([2, 0, 2], abs=0.03)


def test_a_calm_spell_does_not_narrow_the_scaling():
    scaling = Scaling("a", reach=2.0)
    scaling.cover_most(np.array([[-1.0], [1.0]]))
    scaling.cover_most(np.array([[0.001], [0.002]]))
    assert scaling.columns(np.array([[1.0]])).item() == 2


def test_lambda_returns_stop_at_a_fall_and_bootstrap_at_a_gap():
    blank = np.zeros((1, 4))
    alive, continued = np.array([1, 0, 1, 1], bool), np.array([1, 0, 0, 0], bool)
    steps = Steps(blank, blank, np.array([1.0, 2, 3, 4]), blank, alive, continued, blank[0])
    returns = steps.returns(np.array([10.0, 20, 30, 40]), 4, discount=0.5, traces=0.25)
    assert returns == pytest.approx([1 + 0.5 * (0.75 * 10 + 0.25 * 2), 2, 3 + 15, 4 + 20])
    assert steps.runs(np.array([0]), 2).beside(steps.runs(np.array([3]), 2), 2).rewards.tolist() == [
        1,
        4,
        2,
        1,
    ]
