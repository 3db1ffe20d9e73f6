"""The dialog in which a voice is heard, a chat model is asked, or a recogniser is spoken to."""

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.meter import Meter
from talkbooth.desktop.window.widgets.plain import label
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.store import Kind, Store
from talkbooth.study.checks.model_trial import reply_of, transcript_of
from talkbooth.study.design.languages import language
from talkbooth.study.design.study_file import settings_in
from talkbooth.study.session.rehearsal.clips import sample_questions, spoken_by


def try_model(page: WorkbenchPage, sound: PageSound, name: str, kind: Kind) -> None:
    settings, title, tell = settings_in(page.folder), f"Try {name}", page.workbench.tell
    if kind == "voice":
        model = Store().get(name)
        code = next(iter(engine_of(model).languages(model.path) or ["en"]))
        if text := dialogs.ask_text(
            page, title, "It reads this aloud.", "Text", "Speak", language(code).sentences[0]
        ):

            def play(spoken: list[Sound]) -> None:
                sound.play(spoken[0])
                tell(f"{name} says: {text}", offer=("Hear it again", lambda: sound.play(spoken[0])))

            page.work(f"Loading {name}", lambda _: spoken_by(Store(), name, [text]), play)
    elif kind == "chat":
        start = sample_questions(settings.language if settings else "en")[0]
        if asked := dialogs.ask_text(
            page, title, "It answers with the study's system prompt.", "Question", "Ask", start
        ):
            page.work(
                f"Asking {name}",
                lambda _: reply_of(Store(), name, asked, settings),
                lambda reply: tell(f"{name} replies: {reply}"),
            )
    elif sound.start_recording():
        about = label("Say a sentence in the study's language, and then press Transcribe.")
        wanted = dialogs.Dialog(page, title, about, Meter(sound, "Microphone level"), yes="Transcribe").ask()
        if (take := sound.stop_recording()) and wanted:
            page.work(
                f"Loading {name}",
                lambda _: transcript_of(Store(), name, take, settings),
                lambda words: tell(f"{name} heard: {words}" if words else f"{name} heard no words."),
            )
