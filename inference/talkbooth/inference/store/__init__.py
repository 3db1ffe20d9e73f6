"""The local model store. Importing it loads no engine's library, converter or hub client."""

from talkbooth.inference.base.stored_model import Kind, StoredModel
from talkbooth.inference.store.catalogue import CatalogueEntry, catalogue
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.inference.store.store import Store, home_folder

__all__ = [
    "CatalogueEntry",
    "Kind",
    "Store",
    "StoredModel",
    "catalogue",
    "home_folder",
    "size_in_words",
]
