"""Encoders with a classification head, in the shape that USB calls."""
