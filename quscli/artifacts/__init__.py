"""What is stored on disk: versioned, and published by rename."""
