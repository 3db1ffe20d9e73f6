"""Each kind of finding as tables and notes, which the terminal, the windows and the report all show."""
