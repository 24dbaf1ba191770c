"""How a live stack is now: its gates, and what a run that was killed left behind."""
