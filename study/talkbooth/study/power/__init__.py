"""How many participants a study needs, by simulating it."""

from talkbooth.study.power.assumptions import Assumptions
from talkbooth.study.power.search import Estimate, Needed, Power, needed, power_with
from talkbooth.study.power.simulation import DESIGNS, Plan

__all__ = ["DESIGNS", "Assumptions", "Estimate", "Needed", "Plan", "Power", "needed", "power_with"]
