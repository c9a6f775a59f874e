"""What the observations and actions of a described robot are, for those who show or export them."""

from nac_control.settings import Settings
from nac_control.settings.rig import CART_POLE


def is_cart_pole(settings: Settings) -> bool:
    """A driven cart and a free pole: the one robot whose kinematics a description tells."""
    kinds = [(joint.slides, joint.driven) for joint in settings.described]
    return settings.joints == CART_POLE and kinds == [(True, True), (False, False)]
