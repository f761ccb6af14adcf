"""Our algorithms. Importing one enters it in USB's registry."""

from scr_usb.usb.algorithms import ensemble, jointmatch, scr, scr_plus

__all__ = ["ensemble", "jointmatch", "scr", "scr_plus"]
