"""Who is speaking in a hands-free conversation."""

from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.meter import Levelled, Meter
from talkbooth.desktop.window.widgets.plain import label, row
from talkbooth.study.design.texts import Texts
from talkbooth.study.session.views import Speakers


class SpeakerLights(QFrame):
    """Each stands on the side of its speaker's turns in the chat."""

    def __init__(self, texts: Texts, microphone: Levelled) -> None:
        super().__init__()
        self._texts = texts
        self.assistant, self.user = (label(role="light", centred=True, wrap=False) for _ in range(2))
        self.setLayout(
            row(None, self.assistant, self.user, Meter(microphone, texts("level")), None, spacing=16)
        )

    def show_speakers(self, speakers: Speakers | None) -> None:
        self.setVisible(speakers is not None)
        if speakers is None:
            return
        for light, name, speaking in (
            (self.assistant, speakers.assistant_name, speakers.assistant),
            (self.user, self._texts.name("turn_you"), speakers.user),
        ):
            light.setText(name)
            light.setAccessibleName(self._texts("speaking", name=name) if speaking else name)
            restyle(light, "speaking", speaking)
