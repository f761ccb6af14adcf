"""From what a chat model sends to the rewrite inside it."""

import re

# A chat template may write the opening tag itself, so the closing one can come alone.
_END_OF_THOUGHT = re.compile(
    r"[<\[◁]/(?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]"
    r"|<\|channel\|>final<\|message\|>|<channel\|>|<\|end_(?:of_)?th\w+\|>",
    re.IGNORECASE,
)
_START_OF_THOUGHT = re.compile(
    r"\s*(?:[<\[◁](?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]|<\|channel)", re.IGNORECASE
)
_TAG = re.compile(r"<\|\w+\|>|</?(?:answer|response)>")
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


def without_thoughts(reply: str) -> str:
    """Empty if they never end."""
    answer = _END_OF_THOUGHT.split(reply)[-1]
    return "" if _START_OF_THOUGHT.match(answer) else _TAG.sub("", answer).strip()


def parse(reply: str, source: str) -> str:
    """The rewrite without its wrapping. What the source has as well is content, not wrapping."""
    has_tags = without_thoughts(source) != source.strip()
    text = _FENCE.sub("", reply if has_tags else without_thoughts(reply)).strip()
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
