"""Transitions, their memory, their history and their scaling."""
