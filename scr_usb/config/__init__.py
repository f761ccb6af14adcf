"""The settings of a run, and how they are read."""

from scr_usb.config.base import Keys
from scr_usb.config.keys import CharLstmSettings, Config
from scr_usb.config.reading import normalise, read_file, read_yaml, validate

__all__ = ["CharLstmSettings", "Config", "Keys", "normalise", "read_file", "read_yaml", "validate"]
