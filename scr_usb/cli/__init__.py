"""The `scr-usb` command, with a module for each subcommand."""

from scr_usb.cli.dispatch import main

__all__ = ["main"]
