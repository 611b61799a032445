"""Sweeps: many runs, in parallel and resumable."""
