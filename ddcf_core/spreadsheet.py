"""Keep text that a spreadsheet would run as a formula from running, in a way that can be undone."""

import re

# Apostrophes that the text already has in front of such a sign count too: otherwise `'=1` and the
# escaped `=1` would look the same.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
