"""Quantitative liver ultrasound, from raw RF scans to validated classifiers."""

__version__ = "0.1.0"
