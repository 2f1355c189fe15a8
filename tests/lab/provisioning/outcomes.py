"""The two ways in which a pass of the planner ends early."""


class Waiting(Exception):
    """The text becomes the message of the Ready condition."""


class HardError(Exception):
    """The text reaches only Rancher's log, and the pass's changes to the status are dropped."""
