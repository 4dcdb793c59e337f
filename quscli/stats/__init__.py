"""Statistics on scores and labels."""
