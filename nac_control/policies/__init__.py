"""Features, networks, optimisers and the deployed policy."""
