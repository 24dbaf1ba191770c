"""Helpers that tests share. tests/compat reaches Slipway's internals only through `compat`, here."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
