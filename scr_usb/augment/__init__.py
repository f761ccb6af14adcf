"""Views of a text: word-level changes, LLM rewrites and back-translation."""
