"""How many participants a study needs, by simulating it."""

from talkbooth.ranking.power.assumptions import Assumptions
from talkbooth.study.analysis.power.search import Needed, Power, SimulatedEstimate, needed, power_with
from talkbooth.study.analysis.power.simulation import DESIGNS, SchedulePlan

__all__ = [
    "DESIGNS",
    "Assumptions",
    "Needed",
    "Power",
    "SchedulePlan",
    "SimulatedEstimate",
    "needed",
    "power_with",
]
