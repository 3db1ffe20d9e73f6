"""The windows. They show views and send commands; the session decides everything."""
