from support.catalog import openrouter

__all__ = ["openrouter"]
