"""What refops raises besides Python's own exceptions."""

import unittest


class Unsupported(unittest.SkipTest):
    """A kernel declines a case, or no element could be judged. Test runners count it as a skip."""


class SuspectResultWarning(UserWarning):
    """The result is legal, but its intervals say little or its errors look like lost precision."""
