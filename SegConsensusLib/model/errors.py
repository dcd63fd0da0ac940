"""The errors that users see, and the stated limits."""

MAX_SOURCES = 256
MAX_STRUCTURES = 4096
MAX_VOXELS = 2**32


class InputError(ValueError):
    """Something is wrong with a file, an array or an option. The message is a plain sentence for the user."""


class Cancelled(Exception):
    """The ``progress`` callback asked to stop."""
