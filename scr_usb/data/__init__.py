"""Corpora, users' files and splits."""
