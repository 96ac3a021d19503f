"""The limits on what is stored, whether it comes from a file or over HTTP. Lengths are in characters."""

MAX_ID = 256
MAX_TITLE = 10_000
