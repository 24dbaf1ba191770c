"""The figures of `make bench`. docs/performance.md has their method."""
