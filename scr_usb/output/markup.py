"""Users' words as text in Markdown, LaTeX and a terminal."""

import re

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "\n": " "}
)


def latex_text(words: str) -> str:
    return words.translate(_LATEX)


def markdown_text(words: str) -> str:
    # An underscore inside a word means nothing in Markdown.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", " ".join(words.split()))


def terminal_text(words: str) -> str:
    return "".join(character if character.isprintable() else " " for character in words)
