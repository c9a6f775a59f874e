"""From a bag's messages to transitions."""
