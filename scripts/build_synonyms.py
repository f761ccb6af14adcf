"""Build scr_usb/augment/synonyms.txt from WordNet 3.0.

pip install lemminflect
python scripts/build_synonyms.py /usr/share/wordnet/index.sense    # Debian: wordnet-sense-index

A word gets the synonyms of its most frequent sense, inflected as the word is. Only senses that
WordNet's tagged corpus attests count, which keeps "profit" from becoming "lucre".
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from lemminflect import getInflection
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from scr_usb.augment.synonyms import TABLE
from scr_usb.augment.words import is_protected

# By WordNet's synset type: noun and verb. Adjectives and adverbs stay uninflected.
FORMS = {"1": ["NNS"], "2": ["VBZ", "VBD", "VBG"]}
MIN_SHARE_OF_USES = 0.3


def inflect(lemma: str, form: str) -> str:
    return getInflection(lemma, form)[0] if form else lemma


def main(sense_index: Path) -> None:
    members = defaultdict(list)
    uses: dict[str, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    for line in sense_index.read_text().splitlines():
        key, offset, _, count = line.split()
        lemma, kind = key.partition("%")[0], key.partition("%")[2][0]
        plain = lemma.isalpha() and len(lemma) > 2 and not is_protected(lemma)
        if int(count) and plain and lemma not in ENGLISH_STOP_WORDS:
            members[kind, offset].append(lemma)
            for form in ["", *FORMS.get(kind, [])]:
                uses[inflect(lemma, form)][kind, offset, form] += int(count)

    lines = []
    for word, senses in sorted(uses.items()):
        (kind, offset, form), top = senses.most_common(1)[0]
        synonyms = {inflect(lemma, form) for lemma in members[kind, offset]} - {word}
        if synonyms and top >= MIN_SHARE_OF_USES * senses.total() and word.isalpha():
            lines.append(" ".join([word, *sorted(synonyms)]) + "\n")
    TABLE.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
