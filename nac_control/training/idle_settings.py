"""Which settings have no effect on a run, and why."""

from nac_control.settings import SCHEMA, Settings, joint_of
from nac_control.settings.natural import NaturalSettings
from nac_control.settings.neural import NeuralSettings
from nac_control.settings.run import ALGORITHMS
from nac_control.settings.spec import names_in
from nac_control.world.tasks import is_gym

_PLANT = [*(name for name in SCHEMA if name.startswith("plant.")), "start_spread"]
_OF_A_MODEL = ["plant.counts", "plant.sensor_rate", "plant.lag"]
_BUILT_IN = [
    f"plant.{name}" for name in ("cart_mass", "pole_mass", "half_length", "gravity", "friction", "zero_drift")
]
_RIG = ["control_rate", "max_force", "max_force_rate", "start_angle", "joints", "motors"]
_READERS = {
    ("ntd", "td-nac"): ["critic_step"],
    ("knac", "aknac"): ["forgetting"],
    ("cacla", "nfac", "fac"): ["noise_correlation", "actor_rate"],
    ("nfq", "nfac", "fac"): ["return_lambda", "fit_rounds", "imagined_share", "flat_reward_aids"],
    ("fac",): ["first_discount", "importance_weights"],
    ("nfac",): ["reuse_data"],
    ("cacla",): ["variance_steps"],
}
"""The settings that only some of their family read."""


def idle_settings(settings: Settings) -> dict[str, str]:
    algorithm = settings.algorithm
    neural = ALGORITHMS.get(algorithm) == "fitted"
    unread = names_in(NaturalSettings if neural else NeuralSettings)
    unread += [name for readers, names in _READERS.items() if algorithm not in readers for name in names]
    unread += ["discrete"] * neural
    idle = dict.fromkeys(unread if algorithm in ALGORITHMS else [], f"{algorithm} does not read it")
    if not settings.learn:
        idle |= dict.fromkeys(names_in(NaturalSettings, NeuralSettings), "learn is false")
    if is_gym(settings.task):
        idle |= dict.fromkeys(
            [*_PLANT, *_RIG, *filter(joint_of, settings.values())], "a Gymnasium environment has its own"
        )
    elif not settings.sim:
        idle |= dict.fromkeys(_PLANT, "only the simulator reads it")
    elif settings.plant.model:
        idle |= dict.fromkeys(_BUILT_IN, "plant.model takes the place of the built-in plant")
    else:
        idle |= dict.fromkeys(_OF_A_MODEL, "it serves plant.model only")
    if settings.realtime:
        idle["slow_start"] = "it serves lockstep only"
    return idle
