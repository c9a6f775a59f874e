"""A checkpoint carries over to a robot that has gained a motor or a joint."""

import numpy as np
import pytest

import nac_control
from nac_control.errors import InputError
from nac_control.training.configure import plan
from nac_control.world.worlds import world_spaces

ARM = {"config": "two_motor_arm"}
CART = {"config": "pwm_cartpole"}


def grown(small, large, algorithm="knac"):
    """The small robot's policy, and a trainer of the large one that starts from it."""
    run = nac_control.train(**small, algorithm=algorithm, episodes=2, episode_steps=25, seed=0, out="small")
    planned = plan({**large, "policy": "small", "grow": True, "seed": 0})
    return run, planned.trainer(world_spaces(planned.settings))


@pytest.mark.parametrize("algorithm", ["knac", "nfac"])
@pytest.mark.parametrize(
    ("small", "large", "place"),
    [(ARM | {"motors": ["elbow"]}, ARM, 1), (CART, CART | {"motors": ["cart", "pole"]}, 0)],
    ids=["arm", "cart"],
)
def test_a_new_motor_leaves_the_old_one_acting_as_before(small, large, place, algorithm):
    run, trainer = grown(small, large, algorithm)
    seen = np.random.default_rng(0).uniform(-0.05, 0.05, (5, 4))
    np.testing.assert_allclose(
        trainer.agent.policy().actions(seen)[:, place], run.policy.actions(seen)[:, 0], atol=1e-9
    )
    kept = trainer.memory.batch().actions
    assert len(kept) == run.steps and not kept[:, 1 - place].any()


def test_steps_with_a_limp_joint_say_nothing_of_a_new_servo_there():
    servo = {"elbow": {"command_interface": "position", "max_velocity": 2}}
    _, trainer = grown(ARM | {"motors": ["shoulder"]}, ARM | servo)
    assert not len(trainer.memory.batch())


def test_a_new_joint_is_passed_over_at_first():
    larger = CART | {"joints": ["cart", "tip", "pole"]}
    run, trainer = grown(CART, larger)
    seen = np.random.default_rng(0).uniform(-0.05, 0.05, (5, 6))
    np.testing.assert_allclose(
        trainer.agent.policy().actions(seen), run.policy.actions(seen[:, [0, 1, 4, 5]]), atol=1e-9
    )


def test_a_lost_motor_is_named():
    with pytest.raises(InputError, match="uses elbow_effort"):
        grown(ARM, ARM | {"motors": ["shoulder"]})
