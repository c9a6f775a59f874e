"""aKNAC: KNAC averaged over the next action (Geist and Pietquin 2010, equation 37)."""

from nac_control.agents.natural import critics
from nac_control.agents.natural.agent import NaturalActorCritic


class AKNAC(NaturalActorCritic):
    method = critics.AKNAC
