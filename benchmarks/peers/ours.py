"""nac_control with its default settings, through the trainer that `nac train` and the nodes use."""

from collections.abc import Iterator
from typing import Any

from lesson import RANDOM_EPISODES, Learner, Lesson, random_episode

from nac_control.world.spaces import End


def _training(algorithm: str, lesson: Lesson) -> tuple[Any, Learner]:
    from nac_control.training.train import Training

    task = lesson.case.task or f"gym:{lesson.case.env_id}"
    given = {"task": task, "algorithm": algorithm, "seed": lesson.seed, "steps": lesson.step_limit}
    # Loads the compiled kernels. Like RLtools' compiler, that is left out of the CPU time.
    Training(given | {"steps": 300}).run()
    training = Training(given)
    learner = Learner(lambda: None, training.trainer.agent.policy().act)
    if lesson.case.task:  # our policy gives newtons, and the tests take the index of that force
        learner.for_env = training.world.spaces.choices.ravel().tolist().index
    return training, learner


def online(algorithm: str, lesson: Lesson) -> Learner:
    training, learner = _training(algorithm, lesson)
    trainer, world = training.trainer, training.world

    def steps() -> Iterator[None]:
        while True:
            action = trainer.begin(world.reset(trainer.progress.episodes))
            while action is not None:
                action = trainer.step(*world.step(action))
                yield

    def train() -> None:
        for _ in range(lesson.case.test_every):
            next(stepping)
        lesson.steps, lesson.falls = trainer.run_steps, sum(episode.failed for episode in training.episodes)
        learner.act = trainer.agent.policy().act

    stepping, learner.train = steps(), train
    return learner


def offline(algorithm: str, lesson: Lesson) -> Learner:
    from nac_control.data.transitions import Transition

    training, learner = _training(algorithm, lesson)
    trainer, forces, env = training.trainer, training.world.spaces.choices, lesson.make_env()
    for _ in range(RANDOM_EPISODES):
        for step, (observation, action, *outcome, fell) in enumerate(random_episode(env)):
            end = End.FAILED if fell else End.RUNNING
            trainer.memory.add(
                Transition(observation, forces[action], 1 / len(forces), *outcome, end, step == 0)
            )

    def train() -> None:
        trainer.agent.fit(trainer.take_batch(), offline=True)
        learner.act = trainer.agent.policy().act

    learner.train, learner.rounds = train, 1
    return learner
