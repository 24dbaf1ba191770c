"""One file for each platform, which says what waits for what."""
