"""Takes stacks through their life in a troubled cloud, with one Ctrl-C each. docs/chaos.md gives the method."""
