"""Errors that a user can act on. Each message gives the cause and the remedy."""


class DDCFError(Exception):
    """Shown to the user as its message alone, never as a traceback."""


class InputError(DDCFError):
    """A file, setting or request that cannot be used as it is."""


class ArtifactError(DDCFError):
    """A model folder that is missing, damaged or of an unknown format."""


class ConflictError(DDCFError):
    """A request that is well formed, but does not fit the present state."""
