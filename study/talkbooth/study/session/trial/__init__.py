"""What a trial is made of: the take, both replies as they come, and how they are shown and stored."""
