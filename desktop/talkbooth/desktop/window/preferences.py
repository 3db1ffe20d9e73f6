"""What the app remembers for convenience, such as recent studies. Deleting it loses nothing else."""

from PySide6.QtCore import QSettings

from talkbooth.inference.store import home_folder


def preferences() -> QSettings:
    return QSettings(str(home_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recall(key: str) -> str:
    return str(preferences().value(key, ""))


def remember(key: str, value: str) -> None:
    preferences().setValue(key, value)
