"""Learning from recordings."""

from dataclasses import dataclass

from nac_control.settings.spec import setting


@dataclass(frozen=True)
class OfflineSettings:
    """Bags"""

    bags: tuple[str, ...] = setting((), "Rosbags to fit on and keep as stored experience.", inherited=False)
    rebuild: bool = setting(
        False,
        "Rebuild transitions from states and commands, even if a bag has the learner's.",
        inherited=False,
    )
