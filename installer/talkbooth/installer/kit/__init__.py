"""A kit: a study, its models and the app, on their way to a station."""
