"""Semantic consistency regularisation (SCR) as a plugin for Microsoft's USB benchmark."""

__version__ = "0.1.0"
