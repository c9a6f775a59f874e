"""NTD: the advantage is fitted to the value's TD error (Geist and Pietquin 2010, equations 30 to 32)."""

from nac_control.agents.natural import critics
from nac_control.agents.natural.agent import NaturalActorCritic


class NTD(NaturalActorCritic):
    method = critics.NTD
    defaults = {"rehearsal": False}
