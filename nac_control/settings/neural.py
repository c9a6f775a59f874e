"""The fitted family."""

from dataclasses import dataclass

from nac_control.settings.spec import setting


@dataclass(frozen=True)
class NeuralSettings:
    """The fitted family"""

    actor_layers: tuple[int, ...] = setting((32, 32), "The actor's hidden layers.", low=1, high=1024)
    critic_layers: tuple[int, ...] = setting(
        (48, 48), "Hidden layers of the critic, and of the learned dynamics.", low=1, high=1024
    )
    activation: str = setting("relu", "Of the hidden units.", choices=("relu", "tanh"))
    optimiser: str = setting("adam", "How the networks learn.", choices=("adam", "rprop", "sgd"))
    actor_rate: float = setting(0.02, "The actor's learning rate.", above=0, high=1)
    critic_rate: float = setting(0.03, "The critic's learning rate.", above=0, high=1)
    action_noise: float = setting(
        0.2,
        "Exploration's σ as a share of half the range; for `nfq` a temperature.",
        above=0,
        high=1,
    )
    noise_correlation: float = setting(0.7, "Of the exploration noise, from step to step.", low=0, below=1)
    return_lambda: float = setting(0.6, "λ of the critic's targets. 0 looks one step ahead.", low=0, high=1)
    fit_rounds: int = setting(30, "Rounds of frozen targets in one fit.", low=1, high=10_000)
    imagined_share: float = setting(
        0.75, "The share of each fit's data that comes from learned dynamics.", low=0, below=1
    )
    first_discount: float | None = setting(
        0.97, "`fac` starts with this discount, and rises from it to `discount`.", low=0, below=1
    )
    flat_reward_aids: bool = setting(
        True, "Help with a reward that is sparse, constant, or given only at the time limit."
    )
    importance_weights: bool = setting(False, "`fac` weights stored transitions by min(1, π/π₀).")
    reuse_data: bool = setting(True, "`nfac` fits on all stored transitions, not only the last episode's.")
    variance_steps: bool = setting(True, "`cacla` takes more steps toward a much better action (+Var).")
