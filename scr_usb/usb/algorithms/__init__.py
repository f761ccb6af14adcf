"""Our algorithms. Importing one enters it in USB's registry."""

from scr_usb.usb.algorithms import scr

__all__ = ["scr"]
