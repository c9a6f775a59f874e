"""A trainer driven by a robot's messages."""
