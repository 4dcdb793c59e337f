"""Runs tasks whose results are out of date. It knows nothing of ultrasound."""
