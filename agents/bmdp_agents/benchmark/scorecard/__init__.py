"""Scoring one agent on a battery, and tuning it."""
