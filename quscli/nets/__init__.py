"""The neural networks and their trainer. Only this package imports PyTorch, and `settings` does not."""
