"""The Platform contract, its registry, and a folder for each platform."""
