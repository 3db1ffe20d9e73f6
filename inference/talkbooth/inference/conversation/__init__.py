"""Turn-taking: what lets any `System` hold a hands-free conversation."""
