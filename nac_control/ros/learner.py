"""`nac_learner`: joint states in, requests for the motors out, and learning between them."""

import math
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, repeat
from typing import Any, TypeVar

from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from nac_control.data.progress import HARDWARE
from nac_control.errors import InputError
from nac_control.ros import wire
from nac_control.ros.guard_link import GuardLink
from nac_control.ros.journal import Journal
from nac_control.ros.loading import agent_from, spare_trainer
from nac_control.ros.markers import Markers
from nac_control.ros.parameters import declare_settings
from nac_control.ros.processes.arguments import Setup
from nac_control.ros.processes.recorder import Recorder
from nac_control.ros.sensors import Sensors
from nac_control.ros.spin import Spinner
from nac_control.storage.run_folder import room_to_save
from nac_control.training.configure import plan
from nac_control.training.fitter import BackgroundFitter
from nac_control.training.pilots.lockstep import LockstepPilot
from nac_control.training.pilots.pilot import start_region, warm_up
from nac_control.training.pilots.realtime import RealTimePilot
from nac_control.world.tasks import make_task

IDLE = 0.02  # s
RETRY = 1.0  # s; an answer is lost if it comes before discovery is done
Result = TypeVar("Result")


class LearnerNode(LifecycleNode):
    """A lifecycle node that activates itself. Inactive, it asks for no motion."""

    def __init__(self, setup: Setup) -> None:
        settings = self._settings = setup.settings
        super().__init__("nac_learner", namespace=settings.namespace)
        declare_settings(self, settings, writable=["policy"])
        planned, task = plan(settings.values()), make_task(settings)
        self._trainer = trainer = planned.trainer(task.spaces, repeatable=not settings.realtime)
        if settings.learn and not settings.sim:
            trainer.progress.learned_from(HARDWARE)
        parts = trainer, task, self, time.monotonic
        self._pilot = pilot = (
            RealTimePilot(*parts, setup.stated) if settings.realtime else LockstepPilot(*parts)
        )
        self._configured = self._shut_down = False

        self._link = GuardLink(self, setup, pilot.hear, pilot.hear_reset)
        self._sensors = Sensors(self, settings, pilot.see, wire.SENSOR if settings.realtime else wire.ALL)
        self.create_subscription(JointState, wire.GOAL, self._on_goal, wire.RECENT)
        # The client comes after the subscriptions, so a simulator that has heard it knows where states go.
        self._sim_parameters: Any = self.create_client(SetParameters, "nac_sim/set_parameters")
        self._sim_start = start_region(settings) if settings.realtime else {}
        self._sim_told: Any = None
        self._sim_told_at = 0.0
        self._markers = None if settings.sim else Markers(self, settings, task.plant)

        warm_up(spare_trainer(planned), task)
        self._journal = Journal(self, self._pilot)
        bag, reserve = self._journal.folder.bag, room_to_save(settings, task.spaces)
        self._recorder = Recorder(self, settings, bag, reserve) if settings.record else None
        fits_elsewhere = settings.realtime and trainer.agent.fits
        self._fitter = BackgroundFitter(trainer, self._journal.complain) if fits_elsewhere else None
        self.create_service(Trigger, "learner/pause", self._on_pause)
        self.create_service(Trigger, "learner/resume", self._on_resume)
        self.create_service(Trigger, "learner/save", self._on_save)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.trigger_configure()
        self.trigger_activate()
        sys.setswitchinterval(2e-4)  # so that the threads that copy and save soon give way to a control step

    @property
    def finished(self) -> bool:
        return self._shut_down or (self._trainer.done and not self._fitting)

    @property
    def _fitting(self) -> bool:
        return self._fitter is not None and self._fitter.busy

    def step(self) -> float:
        self._pilot.guard_reason = self._link.reason
        self._pilot.step()  # first, for the force waits on it; the rest fits in what is left of the period
        self._link.keep_in_touch(self._journal.activity, self._pilot.wants_reset)
        self._sensors.connect()
        if self._fitter:
            self._fitter.poll()
        self._journal.update(self._fitting, self._health)
        if self._markers and self._markers.due() and (state := self._pilot.estimator.state()):
            self._markers.show(state, self._pilot.guard.applied or [0.0] * len(self._settings.driven))
        return IDLE

    def close(self) -> None:
        self.release()
        if self._fitter:
            self._fitter.close()
        saved = self._journal.save_last()
        self._journal.transitions.wait_for_all_acked(Duration(seconds=0.5))
        if self._recorder:
            self._recorder.close()
        saved.result()
        self.get_logger().info(f"saved {self._journal.folder.checkpoint}")

    # The pilot's `Robot`.

    def request(self, actions: Sequence[float], stamp: float) -> None:
        self._link.request(actions, stamp)

    def release(self) -> None:
        self._link.release()

    def reset(self) -> bool:
        if ready := self._sim_knows_start():
            self._link.ask_for_reset()
        return ready

    def obstacle(self) -> str:
        if not self._link.connected:
            return "the guard, nac_guard, to listen"
        if self._recorder and not self._recorder.poll():
            return "the recorder"
        return "the fit to finish" if self._fitting else ""

    def _sim_knows_start(self) -> bool:
        """Hand the stage's start region to our simulator."""
        wanted = start_region(self._trainer.task_settings)
        overdue = time.monotonic() > self._sim_told_at + RETRY
        unanswered = self._sim_told and not self._sim_told.done() and overdue
        if self._settings.sim and (wanted != self._sim_start or unanswered):
            if not self._sim_parameters.service_is_ready():
                return False
            values = [Parameter(name, value=value).to_parameter_msg() for name, value in wanted.items()]
            self._sim_start, self._sim_told_at = wanted, time.monotonic()
            self._sim_told = self._sim_parameters.call_async(SetParameters.Request(parameters=values))
        return self._sim_told is None or self._sim_told.done()

    # What arrives.

    def _on_goal(self, message: JointState) -> None:
        goals = dict(zip(message.name, chain(message.position, repeat(math.nan)), strict=False))
        self._journal.note_goal("; ".join(self._pilot.move_goal(goals)))

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._configured, self._pilot.paused = True, True
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._configured = False
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._pilot.paused = False
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._pilot.paused = True
        self._journal.note("paused")
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._shut_down = True
        return TransitionCallbackReturn.SUCCESS

    def _on_pause(self, *_: Any) -> Trigger.Response:
        if not self._pilot.paused:
            self.trigger_deactivate()
        return Trigger.Response(success=True, message="paused")

    def _on_resume(self, *_: Any) -> Trigger.Response:
        if not self._configured:
            self.trigger_configure()
        if self._pilot.paused:
            self.trigger_activate()
        return Trigger.Response(success=True, message="active")

    def _on_save(self, *_: Any) -> Trigger.Response:
        failure = self._keep_control_until(self._journal.save())
        return Trigger.Response(success=not failure, message=failure or str(self._journal.folder.checkpoint))

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for path in [str(parameter.value) for parameter in parameters if parameter.name == "policy"]:
            try:
                with ThreadPoolExecutor(1) as reader:
                    agent, sources = self._keep_control_until(reader.submit(agent_from, path, self._settings))
            except InputError as error:
                self._journal.complain(f"refused a policy: {error}")
                return SetParametersResult(successful=False, reason=str(error))
            self._pilot.swap_agent(agent)
            for source in sources:
                self._trainer.progress.learned_from(source)
            self._journal.note(f"loaded the policy {path}")
        return SetParametersResult(successful=True)

    def _keep_control_until(self, work: "Future[Result]") -> Result:
        """Go on stepping while a service waits for the disk."""
        spinner = Spinner(self, topics_only=True)
        while not work.done():
            spinner.spin(self.step())
        return work.result()

    def _health(self) -> dict[str, object]:
        fitter, health = self._fitter, dict[str, object]()
        if fitter:
            health.update(fits=fitter.fits, failed_fits=fitter.failures, fitter_restarts=fitter.restarts)
        if self._recorder:
            health["recording"] = self._recorder.poll() and not self._recorder.failure
        return health
