"""Marking replies and a task's values. It knows nothing of a study, so the record can mark stored replies again."""

# Raise it with any change that could move a score. Replies that were stored under other rules are marked again.
RULES = 2
