"""The study file: its sections, its presets and how it is read."""
