"""Frozen models that help to label texts, and how their votes combine."""
