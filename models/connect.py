"""From a model's settings to a Model. An API's code is imported when it is needed."""

from importlib import import_module

from ..core.model_calls.settings import ModelSettings
from .base import Model
from .endpoint import api_of, missing_key

__all__ = ["connect", "missing_key"]

PROVIDERS = {"chat": "Chat", "responses": "Responses", "messages": "Messages"}


def connect(settings: ModelSettings) -> Model:
    """Blocks while it loads, and opens no connection. A malformed URL is a ModelError."""
    api = api_of(settings)
    model: Model = getattr(import_module(f".{api}", __package__), PROVIDERS[api])(settings)
    return model
