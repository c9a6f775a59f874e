"""State estimation, pacing and the safety rules: plain objects that are given a clock."""
