import sys

from scr_usb.cli import main

sys.exit(main())
