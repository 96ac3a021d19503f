"""Text as people type it into a search box."""

import re
import unicodedata

# Letters that no accent was added to, so that Unicode does not take them apart.
PLAIN = {"ø": "o", "ł": "l", "œ": "oe", "æ": "ae", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "ı": "i"}
APOSTROPHES = "'’‘ʼʻ`´"
TYPED = str.maketrans(PLAIN | dict.fromkeys(APOSTROPHES, ""))
ASCII_WORD = re.compile("[a-z0-9]+")


def fold(text: str) -> str:
    """Its words, one space apart, without case, accents, apostrophes or other punctuation."""
    text = text.casefold().translate(TYPED)
    if text.isascii():
        return " ".join(ASCII_WORD.findall(text))
    letters = unicodedata.normalize("NFKD", text).casefold().translate(TYPED)
    kept = (
        c if unicodedata.category(c)[0] in "LMN" else " " for c in letters if not unicodedata.combining(c)
    )
    return " ".join("".join(kept).split())
