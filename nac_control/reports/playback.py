"""What replay.js draws: the episodes' traces, and which of them belong to which joint."""

import math
from typing import Any

from nac_control.data.progress import ENDINGS
from nac_control.reports.runs import Run
from nac_control.settings import Settings
from nac_control.settings.joints import MAX_JOINTS
from nac_control.storage.replay import Replay
from nac_control.world.quantities import is_cart_pole, labelled, legend
from nac_control.world.spaces import Spaces
from nac_control.world.tasks import is_gym

MAX_GYM_TRACES = 8
_SHORT_NAMES = {"cart": "position", "pole": "angle"}


def playback(run: Run, replays: list[Replay], spaces: Spaces, settings: Settings) -> dict[str, Any]:
    gym, known = is_gym(settings.task), legend(settings, spaces)
    most = MAX_GYM_TRACES if gym else 2 * MAX_JOINTS
    names = [*spaces.observation_names[:most], *spaces.action_names[:most]]
    ends = dict(zip(run.numbers.tolist(), run.ends.tolist(), strict=True))
    episodes = []
    for number, skipped, observations, actions in replays:
        columns = [*observations.T[:most], *actions.T[:most]]
        traces = [[float(f"{value:.4g}") for value in column.tolist()] for column in columns]
        episode = {"number": number, "ending": ENDINGS.get(ends.get(number), ""), "skipped": skipped}
        episodes.append(episode | {"steps": len(actions), "traces": traces})
    joints = [] if gym else _joints(settings, spaces, names)
    return {
        "names": names,
        "labels": [labelled(name, known) for name in names],
        "observed": min(spaces.observation_size, most),
        "rate": settings.control_rate,
        "timed": not gym,
        "scene": None if gym else _scene(settings, joints, names),
        "joints": joints,
        "episodes": episodes,
    }


def _joints(settings: Settings, spaces: Spaces, names: list[str]) -> list[dict[str, Any]]:
    """`position` and `action` name traces, where the task has them."""
    actions = dict(zip((motor.name for motor in settings.driven), spaces.action_names, strict=False))
    return [
        {
            "name": joint.name,
            "slides": joint.slides,
            "unit": joint.unit,
            "limit": joint.limit if joint.limit < math.inf else None,
            "goal": joint.goal,
            "position": next(
                (n for n in (f"{joint.name}_position", _SHORT_NAMES.get(joint.name)) if n in names), None
            ),
            "action": actions.get(joint.name),
            "range": joint.max_action,
        }
        for joint in settings.described
    ]


def _scene(settings: Settings, joints: list[dict[str, Any]], names: list[str]) -> str | None:
    if {"shoulder", "elbow"} <= {*names}:
        return "acrobot"
    if is_cart_pole(settings) and (joints[1]["position"] or {"cos_angle", "sin_angle"} <= {*names}):
        return "cart-pole"
    return "gauges" if any(joint["position"] for joint in joints) else None
