"""The local model store. Importing it loads no engine, converter or hub client."""

from talkbooth.inference.store.entries import Entry, catalogue
from talkbooth.inference.store.manifest import Kind, StoredModel
from talkbooth.inference.store.progress import Progress, size_in_words
from talkbooth.inference.store.store import Store, home_folder

__all__ = ["Entry", "Kind", "Progress", "Store", "StoredModel", "catalogue", "home_folder", "size_in_words"]
