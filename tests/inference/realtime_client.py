"""A realtime system as the runtime builds it, with no models."""

import contextlib
import json

from talkbooth.inference.base.system import Tool
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.systems import SystemParts
from talkbooth.inference.systems.realtime import RealtimeSpec
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.validating import ValidatingSystem

TOOL = Tool("add", "Add an item to the list.", {"type": "object", "properties": {"item": {"type": "string"}}})


class ShoppingList:
    tools = (TOOL,)

    def __init__(self):
        self.items = []

    def call(self, name, arguments):
        self.items.append(json.loads(arguments)["item"])
        return json.dumps(self.items)


def realtime(url, **keys):
    return RealtimeSpec(kind="realtime", name="cloud", url=url, model="theirs", **keys)


def settings(speech=True, **keys):
    options = BlindingOptions(speech=speech)
    return SharedSettings(whisper="", voice=None, prompt="Be brief.", blinding_options=options, **keys)


@contextlib.contextmanager
def realtime_system(url, speech=True, **keys):
    """`.own` is the system within."""
    spec = realtime(url, **keys)
    limits = spec.time_limits(60, 250)
    with contextlib.closing(spec.build(SystemParts(settings(speech), limits, None, None))) as own:
        system = ValidatingSystem(own, lambda _: True, limits)
        system.own = own
        yield system
