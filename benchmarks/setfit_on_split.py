"""SetFit's test score from the labelled rows that a run would get.

python -m benchmarks.setfit_on_split [--dataset fsa] [--num_labels 600] [--seed 0]
"""

import argparse
import json

import pandas as pd

from benchmarks.few_labels import setfit_scores
from scr_usb.config import Config
from scr_usb.data import splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="fsa")
    parser.add_argument("--num_labels", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    given = vars(parser.parse_args())
    rows = splits.load(Config(**given))
    print(json.dumps(given | setfit_scores(pd.DataFrame(rows.labelled), pd.DataFrame(rows.test))))


if __name__ == "__main__":
    main()
