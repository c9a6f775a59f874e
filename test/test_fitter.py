from pathlib import Path

import numpy as np
import pytest
from ros_harness import wait_until

from nac_control.training.fitter import BackgroundFitter
from nac_control.training.rollout import run_episode
from nac_control.training.train import Training

RUN = {"task": "cartpole", "seed": 1}


@pytest.fixture
def after_a_fall():
    Path("nac_control").mkdir()  # as beside a clone, which the child must not take for the package
    training, complaints = Training(RUN), []
    fitter = BackgroundFitter(training.trainer, complaints.append)
    run_episode(training.trainer, training.world)
    yield training.trainer, fitter, complaints
    fitter.close()


def finish(fitter):
    wait_until(lambda: fitter.poll() or not fitter.busy)


def gains(trainer):
    return np.array([trainer.agent.policy().action(0.01 * row) for row in np.eye(4)])


def test_a_fit_survives_the_death_of_its_process_and_is_the_one_made_in_process(after_a_fall):
    trainer, fitter, complaints = after_a_fall
    inline, before = Training(RUN), gains(trainer)
    run_episode(inline.trainer, inline.world)
    fitter.poll()
    fitter._child.process.kill()
    assert np.array_equal(gains(trainer), before)
    finish(fitter)
    assert (fitter.fits, fitter.restarts) == (1, 1)
    assert "the fitting process died" in complaints[0]
    assert gains(trainer) == pytest.approx(gains(inline.trainer))
    assert gains(trainer) != pytest.approx(before)


def test_a_late_fit_does_not_overwrite_a_policy_loaded_meanwhile(after_a_fall):
    trainer, fitter, _ = after_a_fall
    fitter.poll()
    trainer.agent = Training(RUN).trainer.agent
    loaded = gains(trainer)
    finish(fitter)
    assert fitter.fits == 0
    assert np.array_equal(gains(trainer), loaded)
