"""The file of `nac check --write`. A limit that nothing states is left to the owner, never guessed."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nac_control.errors import InputError, RunError
from nac_control.robot.description import resolved
from nac_control.ros.hardware import LONGEST_RAIL, MOST_TURNING
from nac_control.ros.preflight.draft import Draft
from nac_control.ros.preflight.findings import NO_DRIVER
from nac_control.ros.preflight.guesses import Layout, guess_layout
from nac_control.ros.preflight.names import says_pole, says_wheel, words
from nac_control.ros.preflight.survey import RESET_TYPE, Survey, Trace, trace
from nac_control.ros.preflight.timing import usual_interval
from nac_control.ros.preflight.units import unit_doubt
from nac_control.ros.preflight.urdf import Urdf, UrdfJoint, best_urdf
from nac_control.settings import Settings, joint_of
from nac_control.settings.joints import EFFORT, POSITION, VELOCITY, Joint
from nac_control.settings.rig import CART_POLE
from nac_control.world.balance import FALLEN, Balance

MARGIN = 0.8  # of a joint's range, which leaves room to coast to a stop
_RESETS = {"reset", "home", "homing"}
_OTHER_RESETS = re.compile(r"odom\w*|imu|faults?|errors?|encoders?|estop|stop|filter|counters?|nac|zero")
_UNKNOWN = {
    "command_topic": "where the driver takes commands",
    "command_interface": "effort, velocity or position. Taken for an effort, a servo would be sent to 0",
}


def first_config(survey: Survey, given: Mapping[str, Any]) -> Draft:
    """`given` are the settings of a config and of flags."""
    draft = Draft({name: value for name, value in given.items() if name not in ("config", "sim", "arm")})
    settings, urdf = Settings().updated(draft.given), Urdf()
    try:
        urdf = best_urdf(survey.descriptions, {name for each in survey.readings for name in each.positions})[
            1
        ]
    except InputError as error:
        draft.remarks.append(f"{error}.")
    named = [
        resolved(given[name], settings) if name in given else "" for name in ("state_topic", "command_topic")
    ]
    layout = guess_layout(survey, urdf, *named)
    if not layout.joints:
        raise RunError(f"heard no joint states, so there is nothing to write; {NO_DRIVER}")
    layout = _as_given(layout, settings, draft.given)
    draft.remarks += layout.remarks
    _Writer(draft, layout, survey, urdf).write()
    return draft


def _as_given(layout: Layout, settings: Settings, given: Mapping[str, Any]) -> Layout:
    """The owner's joints and motors, each with what was heard of it."""
    groups = [*dict.fromkeys(filter(None, map(joint_of, given)))]
    found = {joint.name: joint for joint in layout.joints}
    if "joints" in given or ({*groups} - found.keys() and {*groups} <= {*settings.joints}):
        heard = {joint.joint or joint.name: joint for joint in layout.joints}
        matches = {
            joint.name: heard.get(joint.joint)
            or (None if f"{joint.name}.joint" in given else found.get(joint.name))
            for joint in settings.described
        }
        renamed = {match.name: name for name, match in matches.items() if match}
        found = {
            name: replace(match, name=name) if match else settings.group(name)
            for name, match in matches.items()
        }
        motors = [renamed[name] for name in layout.motors if name in renamed]
        doubt = layout.doubt or "the driver seems to have other motors" * (len(motors) < len(layout.motors))
        layout = replace(layout, motors=motors or [*found][:1], doubt=doubt)
    motors = list(given.get("motors") or layout.motors)
    if strays := [name for name in (*groups, *motors) if name not in found]:
        raise InputError(f"{strays[0]} is not among the joints, {', '.join(found)}")
    inlet = next((joint for joint in layout.joints if joint.driven), layout.joints[0])
    joints = []
    for name, joint in found.items():
        if name in motors and not joint.command_topic:
            joint = replace(
                joint, command_topic=inlet.command_topic, command_interface=inlet.command_interface
            )
        own = {key.partition(".")[2]: value for key, value in given.items() if joint_of(key) == name}
        shared = {"command_interface": given["command_interface"]} if "command_interface" in given else {}
        joints.append(replace(joint, driven=name in motors, **shared | own))
    return replace(layout, joints=joints, motors=motors, doubt=layout.doubt * (not given.get("motors")))


class _Writer:
    def __init__(self, draft: Draft, layout: Layout, survey: Survey, urdf: Urdf) -> None:
        self._draft, self._layout, self._survey, self._urdf = draft, layout, survey, urdf
        self._motors = [
            next(joint for joint in layout.joints if joint.name == name) for name in layout.motors
        ]
        self._shared: dict[str, Any] = {}
        """What the top-level settings say for every joint."""

    def write(self) -> None:
        draft, layout, motors = self._draft, self._layout, self._motors
        draft.set("sim", False)
        if self._survey.publishers.get("/clock"):
            draft.set("use_sim_time", True, "something publishes /clock")
        draft.set("task", "balance")
        self._control_rate()
        strangers = len(layout.joints) > len(motors) + 1
        advice = "delete any that is no part of the task, and its group below" * strangers
        draft.set("joints", [joint.name for joint in layout.joints], advice, todo=strangers)
        advice = layout.doubt and f"{layout.doubt}; list the driven ones"
        draft.set(
            "motors", layout.motors, advice or "in the order of the command's values", todo=bool(advice)
        )
        self._share(
            "state_topic", [joint.topic for joint in layout.joints if joint.topic and not joint.field]
        )
        self._share("command_topic", [motor.command_topic for motor in motors if not motor.command_field])
        self._share("command_interface", [motor.command_interface for motor in motors])
        if len(motors) == 1 and motors[0].command_interface in (EFFORT, None):
            self._max_force(motors[0], "max_force")
        self._reset_service()
        for joint in layout.joints:
            self._joint(joint)
            if joint.driven:
                self._motor(joint)
            offset = draft.entries.get(name := f"{joint.name}.offset")
            if offset and f"{joint.name}.limit" in draft.given:  # another zero would move the owner's range
                draft.ask(name, offset.comment, offset.value)

    def _share(self, name: str, values: list[Any]) -> None:
        draft = self._draft
        if name in draft.given or (len(set(values)) == 1 and values[0]):
            draft.set(name, next(iter(values), None))
            self._shared[name] = draft.entries[name].value
        elif len(set(values)) == 1:
            draft.ask(name, _UNKNOWN[name])
            self._shared[name] = values[0]

    def _own(self, joint: Joint, member: str, shared: str, always: bool = False) -> None:
        """A setting of the joint, unless the top-level one says it."""
        value, name = getattr(joint, member), f"{joint.name}.{member}"
        if not always and (shared in self._draft.given or self._shared.get(shared, ...) == value):
            return
        if value:
            self._draft.set(name, value)
        elif shared in _UNKNOWN:
            self._draft.ask(name, _UNKNOWN[shared])

    def _control_rate(self) -> None:
        rates = []
        for topic in {joint.topic for joint in self._layout.joints}:
            heard = self._survey.heard_on(topic)
            names = {joint.joint for joint in self._layout.joints if joint.topic == topic and not joint.field}
            for name in names or [""]:
                rows = [each for each in heard if not name or name in each.positions]
                intervals = np.diff([each.arrival for each in rows])
                stamped = np.diff([each.stamp for each in rows])
                intervals = stamped[stamped > 0] if (stamped > 0).any() else intervals[intervals > 0]
                rates += [1 / usual_interval(intervals)[0]] if len(intervals) else []
        if not rates:
            self._draft.ask("control_rate", "too few states came; at most half of their rate, in Hz")
            return
        slowest, usual = min(rates), Balance.defaults["control_rate"]
        rate = usual if slowest > 1.9 * usual else max(round(slowest / (2 if slowest > 45 else 1)), 1)
        advice = ", which is slow for balancing: publish them faster" * (slowest <= 45)
        self._draft.set(
            "control_rate", float(rate), f"Hz; states come at {slowest:.3g} Hz{advice}", bool(advice)
        )

    def _reset_service(self) -> None:
        resets = [
            name
            for name, kind in sorted(self._survey.services.items())
            if kind == RESET_TYPE
            and _RESETS.intersection(words(name.rpartition("/")[2]))
            and not any(map(_OTHER_RESETS.fullmatch, words(name)))
        ]
        if len(resets) == 1:
            advice = 'keep it only if it leaves the robot at its goal; "" for a start by hand'
            self._draft.set("reset_service", resets[0], advice, todo=True)
        else:
            advice = f"a person starts each episode; or name {' or '.join(resets) or 'a std_srvs/Trigger'}"
            self._draft.set("reset_service", "", advice, todo=bool(resets))

    def _known(self, joint: Joint) -> UrdfJoint:
        return self._urdf.get(joint.joint if not joint.field else "", UrdfJoint(""))

    def _joint(self, joint: Joint) -> None:
        draft, name, known, heard = self._draft, joint.name, self._known(joint), self._heard(joint)
        if not joint.joint:
            draft.set(f"{name}.joint", "", "nothing reads it")
        elif not joint.field or name in CART_POLE:  # whose default is another
            unheard = not (joint.field or len(heard.readings))
            draft.set(f"{name}.joint", joint.joint, "no position was heard for it" * unheard, todo=unheard)
        certain = bool(known.type) or not joint.joint or joint.field.startswith(("pose.", "orientation."))
        advice = "going by its name; revolute turns and prismatic slides" * (not certain)
        draft.set(f"{name}.type", joint.type, advice, todo=not certain)
        if joint.joint:
            self._own(joint, "topic", "state_topic", always=bool(joint.field))
        if joint.by_gravity:
            blind = self._survey.lacks_orientation(joint.topic)
            advice = (
                "this Imu gives no orientation; read a filter's topic"
                if blind
                else "or .roll, as it is mounted"
            )
            draft.set(f"{name}.field", joint.field, advice, todo=True)
        elif joint.field:
            draft.set(f"{name}.field", joint.field)
        doubt = unit_doubt(heard) if len(heard.readings) else None
        if doubt or (joint.field and not certain):
            sizes = "0.001 for millimetres" if joint.slides else "0.0174533 for degrees"
            draft.ask(f"{name}.scale", doubt.text if doubt else f"unless it reads in {joint.unit}; {sizes}")
        if joint.free or (says_wheel(joint.joint) and math.isinf(known.upper) and not joint.slides):
            draft.set(f"{name}.free", True, "its position does not matter", todo=bool(joint.joint))
        elif not self._range(joint, known):
            self._zero(
                joint, float(np.median(heard.readings[-9:])) if len(heard.readings) else None, bool(doubt)
            )

    def _heard(self, joint: Joint) -> Trace:
        if not joint.field:
            return trace(self._survey.heard_on(joint.topic), joint).finite()
        reading = self._survey.numbers.get(joint.topic, {}).get(joint.field, math.nan)
        return Trace(joint, *np.array([[0.0, 0.0, reading, math.nan]]).T).finite()

    def _range(self, joint: Joint, known: UrdfJoint) -> bool:
        """Take the offset and the limit from the URDF, if it has a range whose middle may be the goal."""
        draft, name, half = self._draft, joint.name, (known.upper - known.lower) / 2
        # A link that can go all the way round may hang in the middle of its range.
        swings = known.swings and joint.command_interface not in (VELOCITY, POSITION)
        widest = LONGEST_RAIL if joint.slides else 3.0 if swings or not joint.driven else MOST_TURNING
        if not half < widest:
            return False
        middle = known.lower + half
        ends = f"the URDF's range, {known.lower:g} to {known.upper:g} {joint.unit}"
        advice = f"the middle of {ends}" + "; it must be the reading at the goal" * (not joint.slides)
        draft.set(f"{name}.offset", _rounded(middle / joint.scale), advice, todo=not joint.slides)
        offset = draft.entries[f"{name}.offset"].value * joint.scale
        limit = MARGIN * (half - abs(offset - middle))
        if limit <= 0:
            draft.ask(f"{name}.limit", f"the offset is outside {ends}")
        elif joint.driven or joint.slides or limit < FALLEN:
            draft.set(f"{name}.limit", float(f"{limit:.4g}"), f"{MARGIN:.0%} of it, to leave room to stop")
        return True

    def _zero(self, joint: Joint, reading: float | None, unit_unknown: bool) -> None:
        draft, known, offset, limit = (
            self._draft,
            self._known(joint),
            f"{joint.name}.offset",
            f"{joint.name}.limit",
        )
        now = "" if reading is None else f"; it now reads {reading:.6g}"
        if joint.by_gravity:
            draft.ask(offset, f"the reading where it balances, if not 0{now}")
        elif reading is None or unit_unknown:
            draft.ask(offset, f"the reading at its goal, in the driver's unit{now}")
        elif joint.slides:
            draft.set(
                offset, _rounded(reading), "right if it now stands in the middle of its range", todo=True
            )
        elif self._hangs_from_the_top(joint):
            upright = math.remainder(reading * joint.scale + math.pi, math.tau) / joint.scale
            advice = f"right if it now hangs straight down; if it now stands upright, {_rounded(reading):g}"
            draft.set(offset, _rounded(upright), advice, todo=True)
        elif not joint.driven or known.carried:
            advice = "right if it is now in line with the link that carries it"
            draft.set(offset, _rounded(reading), advice, todo=True)
        else:
            draft.ask(offset, f"the reading at its goal, if not 0{now}")
        if joint.slides:
            draft.ask(limit, "required: metres each way, with room to stop; .inf if there is no end")
        elif joint.driven:
            draft.ask(limit, "radians each way, unless it may turn for ever")

    def _hangs_from_the_top(self, joint: Joint) -> bool:
        """Whether it is the first link of a pendulum."""
        if joint.driven and joint.command_interface in (VELOCITY, POSITION):
            return False
        if (known := self._known(joint)).type:
            return known.swings and not known.carried
        turning = [each for each in self._layout.joints if not (each.slides or says_wheel(each.joint))]
        loose = [each for each in turning if not each.driven]
        named = [each for each in loose if says_pole(each.joint)]
        return joint == (named or loose or turning)[0] and (bool(loose) or len(self._layout.joints) == 1)

    def _motor(self, motor: Joint) -> None:
        draft, name, interface = self._draft, motor.name, motor.command_interface
        self._own(motor, "command_topic", "command_topic", always=bool(motor.command_field))
        if motor.command_field:
            draft.set(f"{name}.command_field", motor.command_field)
        self._own(motor, "command_interface", "command_interface")
        if interface in (EFFORT, None) and len(self._motors) > 1:
            self._max_force(motor, f"{name}.max_force")
        fastest, speed = self._known(motor).velocity, f"{name}.max_velocity"
        if math.isfinite(fastest):
            advice = "the URDF's limit" + "; lower it for a first run" * (interface != EFFORT)
            draft.set(speed, fastest, advice, todo=interface != EFFORT, active=self._is_sure(motor))
        elif interface != EFFORT:
            unit = "the driver's unit" if interface == VELOCITY else f"{motor.unit}/s"
            need = "required" if interface else "required for a velocity or a position"
            draft.ask(speed, f"{need}: the fastest that it may be driven, in {unit}")

    def _max_force(self, motor: Joint, name: str) -> None:
        if {"max_force", f"{motor.name}.max_force"} & self._draft.given.keys():
            return
        need = "required" if motor.command_interface else "required for an effort"
        most = self._known(motor).effort
        if math.isinf(most):
            self._draft.ask(name, f"{need}: the most that the motor may give, in the driver's unit")
        else:
            advice = "the URDF's limit; the learner explores with 40% of it, so lower it for a first run"
            self._draft.set(name, most, advice, todo=True, active=self._is_sure(motor))

    def _is_sure(self, motor: Joint) -> bool:
        """If not, its range stays a comment, so that nothing can be launched on a guess."""
        return bool(motor.command_interface and motor.command_topic and not self._layout.doubt)


def _rounded(value: float) -> float:
    return round(value, 6) + 0.0
