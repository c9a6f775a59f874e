"""The natural actor-critics: NTD, TD-NAC, KNAC and aKNAC."""
