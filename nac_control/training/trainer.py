"""The episode loop, turned inside out: whoever has the observations calls it, and gets the actions."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy

import numpy as np

from nac_control.agents.fading import FADED_STEPS, FAINTEST, FULL_STEPS, exploration_after
from nac_control.agents.roles import Agent, check_decision
from nac_control.agents.staged import Staged
from nac_control.data.memory import Memory
from nac_control.data.progress import Episode, Progress
from nac_control.data.transitions import Batch, Transition
from nac_control.settings import Settings
from nac_control.settings.run import ALGORITHMS
from nac_control.storage.checkpoint import Checkpoint
from nac_control.training.curriculum import Curriculum
from nac_control.world.spaces import Array, End

DEFAULT_EPISODE_STEPS = 10_000
"""For an environment with no time limit of its own."""


class Trainer:
    """Call `begin`, then `step` until it gives None, and again until `done`."""

    def __init__(self, settings: Settings, agent: Agent) -> None:
        self.settings, self.agent = settings, agent
        self.curriculum = Curriculum(agent) if isinstance(agent, Staged) else None
        self.memory = Memory(agent.spaces, settings.memory)
        self.progress, self._doubts_agent = Progress(), settings.algorithm not in ALGORITHMS
        self.done = self._has_goal = False
        self.on_transition: list[Callable[[Transition], None]] = []
        self.on_episode: list[Callable[[Episode], None]] = []
        self.request_fit: Callable[[], None] = self.fit
        """Called when a fit is due. Replace it to fit elsewhere."""
        self.time_limit = settings.episode_steps or DEFAULT_EPISODE_STEPS
        self.run_episodes = self.run_steps = self._balanced_in_a_row = 0
        self._decisions: list[tuple[Array, float]] = []
        self._replay: deque[tuple[Array, float]] = deque()

    def begin(self, observation: Array) -> Array:
        """Start an episode. One that was left open is dropped without a summary."""
        self._decisions = []
        if not self._replay:
            self.progress.episode_steps, self.progress.episode_reward = 0, 0.0
            return self.bridge(observation)
        self._first = not self.progress.episode_steps
        return self._decide(observation, self._replay.popleft())

    def bridge(self, observation: Array) -> Array:
        """Go on with the episode after a gap in the states, which no transition may span."""
        self._first = True
        self.agent.begin()
        self._fade()
        return self._decide(observation, self.agent.act(observation))

    def step(self, observation: Array, reward: float, end: End, applied: Array | None = None) -> Array | None:
        """Take the outcome of the last action, or of `applied` in its place. Give the next, or None."""
        if self._replay:
            return self._step_again(observation, end)
        progress, agent = self.progress, self.agent
        progress.steps += 1
        progress.episode_steps += 1
        self.run_steps += 1
        if not end and progress.episode_steps >= self.time_limit:
            end = End.TIME_LIMIT
        action, probability = self._decisions[-1]
        if applied is not None and not np.array_equal(applied, action):
            action, probability = applied, np.nan
        # Memory keeps the task's own reward and end, for each stage to score afresh.
        score, outcome = reward, end
        if self.curriculum:
            score, outcome = self.curriculum.judge(observation, action, reward, end, progress.episode_steps)
            end = end or min(outcome, End.TIME_LIMIT)
        transition = Transition(self._observation, action, probability, reward, observation, end, self._first)
        if not self.memory.add(transition):
            return self._drop(observation, outcome)
        self._first = False
        progress.episode_reward += score
        progress.calm_steps += 1
        if progress.calm_steps > FULL_STEPS and agent.exploration > FAINTEST:
            self._fade()
        decision = agent.step(transition)
        for listener in self.on_transition:
            listener(transition)
        if self.run_steps == self.settings.steps:
            self.done = True
        if outcome:
            self.finish_episode(outcome)
            return None
        if agent.fit_interval and self.memory.fresh >= agent.fit_interval and agent.exploration > FAINTEST:
            self.request_fit()
        return self._decide(observation, decision)

    @property
    def fades(self) -> bool:
        return self.agent.balances and self.settings.preset != "paper"

    @property
    def may_skip_steps(self) -> bool:
        """Whether nothing needs this episode's steps one by one: no listener, replay or limit within it."""
        cut_short = self.settings.steps and self.settings.steps - self.run_steps < self.time_limit
        return not (self.on_transition or self.progress.episode_steps or self._replay or cut_short)

    @property
    def pending(self) -> tuple[Array, Array, float]:
        """The last observation, and the action chosen for it with its probability."""
        return self._observation, *self._decisions[-1]

    def skip_steps(self, count: int, total: float, observation: Array, decision: tuple[Array, float]) -> None:
        """Count uneventful steps that were stored and learned from elsewhere, to a return of `total`."""
        self.memory.added += count
        self.memory.fresh += count
        self.progress.steps += count
        self.progress.episode_steps += count
        self.progress.calm_steps += count
        self.progress.episode_reward = total
        self.run_steps += count
        self._first = self._first and not count
        self._decide(observation, decision)

    def finish_episode(self, end: End) -> None:
        """Close the episode. Call it for an end that no transition shows, such as a fall in a gap."""
        progress, settings = self.progress, self.settings
        progress.episodes += 1
        self.run_episodes += 1
        steps, total = progress.episode_steps, progress.episode_reward
        seconds = self.agent.spaces.seconds(steps)
        episode = Episode(progress.episodes, steps, total, end, seconds, progress.stage + 1)
        self._decisions = []
        balanced = not episode.failed and (not self.curriculum or self.curriculum.on_last_stage)
        self._balanced_in_a_row = self._balanced_in_a_row + 1 if balanced else 0
        if self.run_episodes == settings.episodes or self._balanced_in_a_row == settings.stop_when_balanced:
            self.done = True
        if self.curriculum:
            self.curriculum.close_episode(progress)
        if episode.failed or progress.stage >= episode.stage:
            progress.calm_steps = 0
        # Motion between goals says little without exploration, and the task sees it from a moving origin.
        settled = self._has_goal and self.fades and progress.calm_steps >= FADED_STEPS
        if self._has_goal and progress.calm_steps:
            self.settle()
        self._fade()
        if self.memory.fresh and not settled and self.agent.fit_due(episode.failed):
            self.request_fit()
        for listener in self.on_episode:
            listener(episode)

    def settle(self) -> None:
        """There is a goal. A balance now explores only in its first episode, or the one after a fall."""
        self._has_goal = True
        if self.progress.episodes:
            self.progress.calm_steps = max(self.progress.calm_steps, FADED_STEPS)
            self._fade()

    def stop(self, *_: object) -> None:
        """End the run after the current step."""
        self.done = True

    def take_batch(self) -> Batch:
        """The stored transitions for a fit, after which none is fresh."""
        batch = self.memory.batch()
        self.memory.fresh = 0
        return batch

    def fit(self) -> None:
        self.agent.fit(self.take_batch())

    @property
    def task_settings(self) -> Settings:
        """The settings with the current stage's start region."""
        return self.curriculum.task_settings(self.settings) if self.curriculum else self.settings

    @property
    def dropped_updates(self) -> int:
        """Transitions and updates refused for not being finite."""
        return self.progress.dropped_transitions + self.agent.dropped_updates

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            settings=self.settings.values(),
            policy=self.agent.policy(),
            agent=self.agent.state(),
            rng=dict(self.agent.rng.bit_generator.state),
            memory=self.memory.state(),
            progress=deepcopy(self.progress),
            unfinished=np.array([[*action, chance] for action, chance in [*self._decisions, *self._replay]]),
        )

    def resume(self, checkpoint: Checkpoint, repeatable: bool) -> None:
        """Carry on from a checkpoint.

        In a `repeatable` world, an episode that was cut short is played again to where it stopped.
        """
        self.agent.restore(checkpoint.agent)
        self.memory.restore(checkpoint.memory)
        self.progress = deepcopy(checkpoint.progress)
        if checkpoint.settings["seed"] == self.settings.seed:
            self.agent.rng.bit_generator.state = checkpoint.rng
            if repeatable and len(checkpoint.unfinished) == self.progress.episode_steps + 1:
                self._replay.extend((row[:-1].copy(), float(row[-1])) for row in checkpoint.unfinished)

    def _fade(self) -> None:
        calm = self.progress.calm_steps
        self.agent.exploration = exploration_after(calm) if calm > FULL_STEPS and self.fades else 1.0

    def _decide(self, observation: Array, decision: tuple[Array, float]) -> Array:
        if self._doubts_agent:
            check_decision(self.agent, decision)
        self._observation = observation
        self._decisions.append(decision)
        return decision[0]

    def _step_again(self, observation: Array, end: End) -> Array | None:
        if end:  # the world did not repeat itself, so the episode starts over
            self._replay.clear()
            return None
        return self._decide(observation, self._replay.popleft())

    def _drop(self, observation: Array, end: End) -> Array | None:
        """Data that is not finite is neither learned from nor acted on."""
        self.progress.dropped_transitions += 1
        if self.run_steps == self.settings.steps:
            self.done = True
        if end or not np.isfinite(observation).all():
            self.finish_episode(end or End.FAILED)
            return None
        return self.bridge(observation)
