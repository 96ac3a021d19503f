"""The limits on what is stored, whether it comes from a file or over HTTP. Lengths are in characters."""

MAX_ID = 256
MAX_TITLE = 10_000
MAX_DESCRIPTION = 100_000
MAX_KIND = 64
MAX_QUANTITY = 1e9
MAX_ATTRIBUTES = 2_000  # Of one item. A name is limited like an id, and a text like a title.
