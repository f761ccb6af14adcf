"""Writes that lose nothing: atomic files, proof of ownership, run folders and checkpoints."""
