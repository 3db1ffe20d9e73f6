"""What every floor above uses, and which knows nothing of a study: errors, tables and marking."""
