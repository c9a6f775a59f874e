"""Files: checkpoints, run folders, bags and exported policies."""
