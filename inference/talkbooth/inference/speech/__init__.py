"""Speech on its way in and out: transcribing a question, and voicing and levelling a reply."""
