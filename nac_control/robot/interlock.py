"""Whether the guard is armed, and who may speak to it. Nothing here knows how many motors there are."""

import math
from collections.abc import Callable, Sequence

from nac_control.robot import pairing
from nac_control.robot.estop import Estop
from nac_control.robot.holds import LISTENING, Hold
from nac_control.robot.pairing import Identity
from nac_control.robot.wiring import NAMELESS, SIMULATOR, Endpoint, Wiring, names
from nac_control.settings import Settings

LONG_LOSS = 2.0  # s, after which whoever armed the rig may have their hands in it
RESET_PATIENCE = 30.0  # s for the driver to answer, since homing can be slow
BACKLOG = 0.5  # s after a long stall, in which a call to arm may be an old one
CROSSING = 0.005  # s; the same after a stop

Objection = tuple[Hold, str]
_NONE: Objection = (Hold.NONE, "")


class Interlock:
    """A simulation is armed for as long as nothing else could move. A rig, once disarmed, stays so."""

    def __init__(
        self, settings: Settings, identity: Identity, estop: Estop, clock: Callable[[], float]
    ) -> None:
        self.identity, self.estop = identity, estop
        self.learner = ""
        """The id of the one learner that is heeded."""
        self.drivers: Sequence[Endpoint] = ()
        self._settings, self._clock = settings, clock
        self._long_loss = max(LONG_LOSS, 2 * settings.watchdog_timeout)
        self._simulator = f"/{settings.namespace}/{SIMULATOR}"
        self._wiring, self._conflict, self._strangers = Wiring(), _NONE, _NONE
        self._vouched: set[bytes] = set()
        self._disarmed = _NONE if settings.starts_armed else (Hold.DISARMED, Hold.DISARMED.reason)
        if settings.starts_armed and estop.trouble:
            self._disarmed = Hold.DISARMED, f"{Hold.DISARMED.reason}, since {estop.trouble}"
        self._just_stopped = False
        self._processes: dict[str, set[bytes]] = {}
        self._last_present: dict[str, float] = {}
        self._learner_heard = self._resetting_until = self._backlog_until = -math.inf
        self._last_look = clock()

    @property
    def listening(self) -> bool:
        """Whether a rig's guard may yet find a pressed button, or a rival that was there before it."""
        return self.estop.awaited

    @property
    def objection(self) -> Objection:
        """Why nothing may move, however good the request."""
        if self.estop.latched:
            return Hold.ESTOP, Hold.ESTOP.reason
        for objection in (self._conflict, self._disarmed, self._strangers):
            if objection[0]:
                return objection
        if self.listening:
            return Hold.NO_DRIVER, LISTENING
        return _NONE if self.drivers else (Hold.NO_DRIVER, self._why_no_driver())

    @property
    def armed(self) -> bool:
        hold = self.objection[0]
        return not hold or (hold is Hold.NO_DRIVER and not self._settings.sim)

    @property
    def learner_present(self) -> bool:
        return self._clock() - self._learner_heard < pairing.PATIENCE

    def arm(self) -> str:
        """Gives the reason if that is refused."""
        self._notice_stall()
        if self.estop.held:
            return "estop is held: its button must stop publishing true, or publish false"
        if self._just_stopped or self._clock() < self._backlog_until:
            return "this call may be older than a stop, or a stall of the guard; call again"
        if self._conflict[0]:
            return self._conflict[1]
        if self._settings.sim and (refusal := self._vouch()):
            return refusal
        self.estop.clear()
        if self._disarmed[0] or not self.armed:
            self._last_present.clear()
        self._disarmed = _NONE
        return ""

    def disarm(self, hold: Hold = Hold.DISARMED, detail: str = "") -> None:
        """The first cause stands."""
        if not self._disarmed[0]:
            self._disarmed = hold, f"{hold.reason}: {detail}" if detail else hold.reason

    def stop(self) -> None:
        self.disarm()
        self.estop.latch()
        self._just_stopped = True

    def hear_learner(self, learner: Identity) -> bool:
        """Whether it is the guard's own. Another takes its place only once that has long been silent."""
        now = self._clock()
        if learner.id != self.learner:
            if now - self._learner_heard <= self._long_loss or pairing.mismatch(self.identity, learner):
                return False
            if "the learner" in self._last_present:
                self._lose("another learner has taken the place of the first")
            self.learner = learner.id
        self._learner_heard = now
        return True

    def expect_reset(self, under_way: bool) -> None:
        """A driver may publish nothing while it homes."""
        self._resetting_until = self._clock() + RESET_PATIENCE * under_way

    def survey(self, wiring: Wiring, covered: Callable[[Endpoint], bool] = lambda _: True) -> None:
        """Take a look at the graph. A driver counts once the deadman has it `covered`."""
        self._wiring = wiring
        drivers = self._survey_simulation() if self._settings.sim else self._survey_rig()
        drivers = [driver for driver in drivers if covered(driver)]
        self.drivers = drivers if {driver.topic for driver in drivers} >= set(wiring.topics) else ()
        if wiring.rivals:
            topic = wiring.rivals[0].topic or self._settings.command_topic
            self._conflict = Hold.FOREIGN, f"a foreign publisher is on {topic}: {names(wiring.rivals)}"
        if self._conflict[0] and not self._settings.sim:
            self.disarm()

    def watch(self, sensing: bool) -> None:
        """Disarm after a long loss. Call it often, with whether good states are arriving."""
        now = self._clock()
        self._notice_stall()
        if self._just_stopped:  # the order of what arrives together is unknown, and the stop must win
            self._just_stopped, self._backlog_until = False, max(self._backlog_until, now + CROSSING)
        if self._settings.sim:
            return
        # A paused simulator publishes nothing, and has no hands in it.
        excused = now < self._resetting_until or (self._settings.use_sim_time and bool(self.drivers))
        present = {
            "the driver": bool(self.drivers),
            "joint states": sensing,
            "the learner": self.learner_present,
        }
        for what, there in present.items():
            if now - self._last_present.get(what, now) > self._long_loss:
                self._lose(f"no sign of {what} for {self._long_loss:g} s")
            if there or (excused and what == "joint states" and what in self._last_present):
                self._last_present[what] = self._learner_heard if what == "the learner" else now

    def _vouch(self) -> str:
        """For those who listen to a simulation's commands. Gives the reason if that is not enough."""
        if not self.drivers:
            return self._why_no_driver()
        self._vouched = {end.id for end in self._wiring.listeners.unproven if end.id}
        self._survey_simulation()
        return "a listener to the commands is not in the ROS graph yet; call again" * bool(self._strangers[0])

    def _notice_stall(self) -> None:
        now = self._clock()
        if now - self._last_look > self._long_loss:
            self._backlog_until = now + BACKLOG
            if self._last_present:
                self._lose(f"the guard itself stood still for {now - self._last_look:.0f} s")
        self._last_look = now

    def _lose(self, detail: str) -> None:
        if not self._settings.sim:
            self.disarm(Hold.LOST, detail)

    def _survey_simulation(self) -> list[Endpoint]:
        listeners, sources, *_ = self._wiring
        real = [end for end in (*listeners.drivers, *sources) if end.node != self._simulator]
        unknown = [end for end in listeners.unproven if end.node != self._simulator]
        unknown = [end for end in unknown if end.id not in self._vouched]
        if self._settings.arm:  # which vouches for no driver, and one without a name yet may prove to be that
            unknown = [end for end in unknown if end.name == NAMELESS]
        self._conflict = self._strangers = _NONE
        if real:
            advice = "to drive it set sim to false, and to simulate beside it set another namespace"
            doubt = f"sim is true, but {names(real)} may be a real robot"
            self._conflict = Hold.NOT_SIMULATED, f"{doubt}: {advice}"
        if unknown:
            doubt = f"sim is true, but {names(unknown)} also listens to the commands, and may be a real motor"
            self._strangers = Hold.NOT_SIMULATED, f"{doubt}; arm the guard if it only watches"
        return [end for end in listeners.drivers if end.node == self._simulator]

    def _survey_rig(self) -> Sequence[Endpoint]:
        listeners, sources, *_ = self._wiring
        # Other joints may have publishers of their own on a topic, which come and go.
        shared = {
            one.topic
            for one in sources
            for other in sources
            if one.topic == other.topic and one.node != other.node
        }
        for end in (*listeners.drivers, *(source for source in sources if source.topic not in shared)):
            known = self._processes.setdefault(end.node, {end.process})
            if end.process not in known and end.name != NAMELESS and "the driver" in self._last_present:
                self._lose(f"{end.node} has restarted, and may count its positions afresh")
            known.add(end.process)
        self._conflict = _NONE
        if len(sources) > 1 and any(source.name == SIMULATOR for source in sources):
            self._conflict = Hold.FOREIGN, f"a simulator publishes states beside the driver: {names(sources)}"
        return listeners.drivers

    def _why_no_driver(self) -> str:
        settings, listeners = self._settings, self._wiring.listeners
        undriven = [
            topic for topic in self._wiring.topics if all(end.topic != topic for end in listeners.drivers)
        ]
        if not undriven and not self._conflict[0]:
            return "the guard and its deadman have yet to find each other, and the driver, in the ROS graph"
        if settings.sim:
            return (
                f"{SIMULATOR} does not listen to {settings.command_topic}; for a real driver set sim to false"
            )
        reason = f"no driver listens to {' or '.join(undriven) or settings.command_topic}"
        others = *listeners.unproven, *listeners.observers
        watching = [end for end in others if end.topic in undriven and not end.name.startswith("nac_")]
        return reason + f"; if {names(watching)} is the driver, name it in driver_node" * bool(watching)
