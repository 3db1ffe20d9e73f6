"""Each loaded model lives in a process of its own, so a native crash costs a trial and not the window."""
