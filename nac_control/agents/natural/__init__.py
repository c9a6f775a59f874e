"""What NTD, TD-NAC, KNAC and aKNAC share."""
