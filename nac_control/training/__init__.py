"""The trainer, what feeds it, and the public `train`, `fit` and `evaluate`."""
