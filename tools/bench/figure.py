"""What each of the bench's modules yields from `figures()`."""

Figure = tuple[str, float, float | None]  # Its name, its value, and the most that the value may be, if it has a target.
