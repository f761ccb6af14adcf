"""How often a run's prediction changes when a test text is paraphrased.

python -m benchmarks.flips RUN_FOLDER REWRITES_FILE
"""

import argparse
import json
from pathlib import Path

from scr_usb.config import read_file
from scr_usb.data import rewrites_file
from scr_usb.inference.predictor import Predictor
from scr_usb.methods import registry
from scr_usb.storage.run_folder import RunFolder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("rewrites", type=Path)
    given = parser.parse_args()
    test = registry.resolve(read_file(RunFolder(given.run).config)).load_splits().test
    found = rewrites_file.read(given.rewrites, [row.text for row in test])
    pairs = [(text, rewrites[0]) for text, rewrites in found.items() if rewrites]
    predictor = Predictor(given.run)
    before, after = (predictor.logits(side).argmax(dim=-1) for side in zip(*pairs, strict=True))
    flips = (before != after).float().mean().item()
    print(json.dumps({"run": given.run.name, "texts": len(pairs), "flips": round(flips, 4)}))


if __name__ == "__main__":
    main()
