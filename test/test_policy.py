import math
import pickle

import numpy as np
import pytest
from policies import HEADS, KINDS, observations, random_policy

from nac_control import InputError
from nac_control.policies.policy import Layer, Policy


@pytest.mark.parametrize(("activation", "head"), KINDS)
def test_acting_once_agrees_with_numpy_on_a_batch(activation, head):
    policy, seen = random_policy(activation, head), observations()
    expected = policy.actions(seen)
    assert len(np.unique(expected)) > 2
    np.testing.assert_allclose([policy.action(row) for row in seen], expected, atol=1e-12)
    np.testing.assert_allclose([np.ravel(policy.act(row)) for row in seen], expected, atol=2e-7)


def test_a_small_network_gives_the_force_worked_out_by_hand():
    layers = [Layer([[1, 0], [0, 2], [0, 0]], [0, -1], "relu"), Layer([[0.25], [-0.5]], [0.1], "tanh")]
    assert Policy(HEADS["force"], layers).act([2, 1, 7]) == pytest.approx(math.tanh(0.1), abs=1e-15)


def test_tanh_is_exact_to_rounding_at_any_size():
    policy = Policy(HEADS["force"], [Layer([[1], [0], [0]], [0], "tanh")])
    for x in [*np.linspace(-25, 25, 501), 1e-300, -1e300]:
        assert policy.act([x, 0, 0]) == pytest.approx(math.tanh(x), abs=1e-15)


def test_each_head_answers_in_the_form_that_its_environment_takes():
    force, levels, vector, index = (random_policy("tanh", head).act([0.1, 0.2, 0.3]) for head in HEADS)
    assert (type(force), type(levels), type(index)) == (float, float, int)
    assert (vector.dtype, vector.shape) == (np.float32, (2,))


def test_an_observation_gives_the_same_action_however_it_is_held():
    policy, row = random_policy("relu", "force"), np.array([1.0, -2.0, 0.0])
    forms = [tuple(row), row.astype(np.float32), row.astype(int), row[None], row.astype(">f8")]
    assert {policy.act(form) for form in forms} == {pickle.loads(pickle.dumps(policy)).act(row)}


def test_an_action_is_not_changed_by_the_next_call():
    policy = random_policy("tanh", "vector")
    first = policy.act([1, 2, 3])
    kept = first.copy()
    assert not np.array_equal(policy.act([-3, 0, -1]), kept)
    np.testing.assert_array_equal(first, kept)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("unfit", [[0, math.nan, 0], [math.inf, 0, 0], [0, 0], [0, 0, 0, 0], 0.5])
def test_an_unfit_observation_is_refused_with_the_names_expected(head, unfit):
    with pytest.raises(InputError, match="position, angle, rate"):
        random_policy("tanh", head).act(unfit)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_an_overflow_inside_the_network_is_refused(activation):
    layers = [Layer([[1, 1], [0, 0], [0, 0]], [0, 0], "exp"), Layer([[1], [-1]], [0], activation)]
    with pytest.raises(InputError, match="no finite action"):
        Policy(HEADS["force"], layers).act([1000, 0, 0])


def test_an_unknown_activation_is_named():
    with pytest.raises(InputError, match="unknown activation 'gelu'; choose from identity"):
        Policy(HEADS["force"], [Layer(np.zeros((HEADS["force"].observation_size, 1)), np.zeros(1), "gelu")])
