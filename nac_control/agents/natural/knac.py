"""KNAC: a Kalman critic of the state-action value (Geist and Pietquin 2010, equations 33 to 36)."""

from nac_control.agents.natural import critics
from nac_control.agents.natural.agent import NaturalActorCritic


class KNAC(NaturalActorCritic):
    method = critics.KNAC
