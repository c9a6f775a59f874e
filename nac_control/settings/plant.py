"""The simulated robot. Only the simulator reads these."""

from dataclasses import dataclass

from nac_control.settings.spec import setting


@dataclass(frozen=True)
class PlantConstants:
    model: str = setting("", "An MJCF or URDF file to simulate, in place of a built-in plant.")
    counts: tuple[int, ...] = setting(
        (4096,),
        "A model's encoder counts in a turn or a metre: one for all joints, or one each. 0 is exact.",
        low=0,
    )
    sensor_rate: float = setting(
        250.0,
        "A model's readings a second, to the nearest multiple of `control_rate`.",
        unit="Hz",
        low=1,
        high=2000,
    )
    lag: float = setting(0.006, "The time before a command takes effect in a model.", unit="s", low=0, high=1)
    cart_mass: float = setting(1.0, "The cart's mass.", unit="kg", above=0)
    pole_mass: float = setting(0.1, "The pole's mass, or each acrobot link's.", unit="kg", above=0)
    half_length: float = setting(0.5, "Half the pole's length, or a link's.", unit="m", low=0.01)
    gravity: float = setting(9.8, "Gravity.", unit="m/s²", low=0, high=100)
    friction: float = setting(0.0, "Viscous friction of the driven joint.", unit="N·s/m", low=0)
    lag_steps: int = setting(0, "Control steps before a force takes effect.", low=0, high=100)
    dead_band: float = setting(0.0, "This much of each effort is lost, in the driver's unit.", low=0)
    zero_drift: float = setting(
        0.0,
        "How fast the pole's zero drifts.",
        unit="rad/s",
        low=-1,
        high=1,
    )
    force_noise: float = setting(0.0, "Uniform noise of ± this is added to each effort.", low=0)
    sensor_noise: float = setting(0.0, "In multiples of σ = 1 mm, 1 cm/s, 1 mrad and 20 mrad/s.", low=0)


@dataclass(frozen=True)
class PlantSettings:
    """The simulated plant"""

    plant: PlantConstants = PlantConstants()
    start_angle: float = setting(0.0, "The pole's angle at the start: 0 is upright.", unit="rad")
    start_spread: float = setting(0.05, "How far starts scatter, in each part of the state.", low=0)
