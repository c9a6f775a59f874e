"""Whole runs: training, evaluation, offline fits, many-seed suites and reports."""
