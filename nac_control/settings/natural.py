"""The natural actor-critics."""

from dataclasses import dataclass

from nac_control.settings.spec import setting


@dataclass(frozen=True)
class NaturalSettings:
    """Natural actor-critics"""

    features: str | None = setting(
        None,
        "`linear` suits balancing, `fourier` larger motions. If unset: linear with rehearsal, else radial.",
        choices=("linear", "polynomial", "radial", "fourier"),
    )
    natural_gradient: bool = setting(True, "`false` follows the plain policy gradient.")
    rehearsal: bool = setting(True, "Improve the policy on stored transitions between episodes.")
    actor_step: float = setting(0.01, "The first step size β₀ of the per-step actor.", low=0, high=1)
    critic_step: float = setting(0.05, "The first step size α₀ of `ntd` and `td-nac`.", above=0, high=1)
    forgetting: float = setting(1e-5, "How much the Kalman critic forgets at each step, η.", low=0, high=0.1)
