"""Finding out whether a study can run on this machine, before anyone sits down."""
