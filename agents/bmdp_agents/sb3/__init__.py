"""All that knows Stable-Baselines3's classes."""
