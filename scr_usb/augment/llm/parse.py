"""From what a chat model sends to the rewrite inside it."""

import re

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_ABOUT_THE_TASK = r"(?:paraphras|rewrit|reword|rephras|rebuil|reconstruct|version|sentence)"
_CHATTER = r"(?:sure|certainly|of course|okay|absolutely)\b[^\n.!]{0,40}[.!,]"
_PREAMBLE = re.compile(
    rf"(?:{_CHATTER}\s*)?\**(?:here(?:'s|’s| is| are)\b[^\n:]{{0,120}}"
    rf"|(?:[\w']+ ){{0,3}}{_ABOUT_THE_TASK}[\w ,]{{0,40}}):\**\s*|{_CHATTER} *\n\s*",
    re.IGNORECASE,
)
_ENTITY_LIST = re.compile(r"(?:\**(?:entities|names|numbers)[\w ]{0,30}:.*\n\s*)+", re.IGNORECASE)
_AFTERWORD = re.compile(
    r"(?:\n\s*|(?<=[.!?\"”]) +)[(*]*(?:(?:explanation|note|changes(?: made)?)\**:"
    r"|i hope (?:this|that) helps|let me know if).*",
    re.IGNORECASE | re.DOTALL,
)
_FIRST_ITEM = re.compile(r"(?:1[.)]|[-*•]) +(.+)(?:\n.*)?", re.DOTALL)
_QUOTED = re.compile(r"\"([^\"]+)\"|“([^“”]+)”|'(.+)'|\*\*([^*]+)\*\*", re.DOTALL)


def parse(reply: str, source: str) -> str:
    """The rewrite without its wrapping. What the source has as well is content, not wrapping."""
    text = _FENCE.sub("", _THINKING.sub("", reply)).strip()
    for opening in (_ENTITY_LIST, _PREAMBLE):
        if (found := opening.match(text)) and not opening.match(source):
            text = text[found.end() :]
    if not _AFTERWORD.search(source):
        text = _AFTERWORD.sub("", text)
    if (item := _FIRST_ITEM.fullmatch(text)) and not _FIRST_ITEM.fullmatch(source):
        text = item[1].partition("\n")[0]
    text = text.strip()
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[quoted.lastindex or 0]
    return " ".join(text.split())
