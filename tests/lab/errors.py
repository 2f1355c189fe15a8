"""The two ways in which the lab fails."""


class LabError(RuntimeError):
    """Something that should have worked did not."""


class Unavailable(LabError):
    """This machine cannot provide what was asked for. The message is one line."""
