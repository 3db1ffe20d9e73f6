"""What every floor above uses, and which knows nothing of a study: errors, progress, tables and marking."""
