"""Tasks, the fitted procedure, and the loop that tests it on unseen patients."""
