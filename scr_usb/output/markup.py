"""Users' words as text in Markdown, LaTeX and a terminal."""

import re

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$"}
)
# C0 and C1, the line separators, the overrides of direction, and halves of characters.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def latex_text(words: str) -> str:
    return terminal_text(words).translate(_LATEX)


def markdown_text(words: str) -> str:
    # An underscore inside a word means nothing in Markdown.
    return re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", " ".join(terminal_text(words).split()))


def terminal_text(words: str) -> str:
    """On one line, and without the control characters by which a text could steer a terminal."""
    return _CONTROL.sub(" ", words)


def terminal_lines(lines: str) -> str:
    return "\n".join(map(terminal_text, lines.split("\n")))
