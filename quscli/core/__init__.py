"""The words that every layer shares: scans, geometry, settings, errors and seeds."""
