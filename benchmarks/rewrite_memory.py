"""Peak memory of `scr-usb augment` on 5,000 and on 50,000 texts.

python -m benchmarks.rewrite_memory [--llm NAME]
"""

import argparse
import os
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks import common
from scr_usb import cli


def peak(count: int, llm: str) -> float:
    words = [word for row in common.rows("amazon", range(0)) for word in row.text.split()]
    rng = Random(0)
    with TemporaryDirectory() as folder:
        os.environ["SCR_USB_CACHE"] = folder
        texts = Path(folder, "texts.txt")
        texts.write_text("\n".join(" ".join(rng.sample(words, 8)) for _ in range(count)))
        if cli.main(["augment", str(texts), "--llm", llm, "--out", f"{folder}/out.jsonl"]):
            raise SystemExit(1)
    return common.peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    llm = parser.parse_args().llm
    common.print_growth(*(common.isolated(peak, count, llm) for count in (5_000, 50_000)))


if __name__ == "__main__":
    main()
