"""Features, networks, optimisers and policies."""
