"""What happens to a study as a whole: it is opened, frozen and amended, and people are enrolled and withdrawn."""
