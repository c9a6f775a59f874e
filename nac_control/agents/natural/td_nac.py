"""TD-NAC: a TD(0) critic of the state-action value (Geist and Pietquin 2010, equations 25 to 29)."""

from nac_control.agents.natural import critics
from nac_control.agents.natural.agent import NaturalActorCritic


class TDNAC(NaturalActorCritic):
    method = critics.TD_NAC
    defaults = {"rehearsal": False}
