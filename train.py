"""USB's way in: python train.py --c configs/usb/scr_ce_fsa_200.yaml [--key value ...]"""

import sys

from scr_usb.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
