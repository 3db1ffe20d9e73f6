"""Items played to the systems ahead of time, so that every participant judges the same responses."""
