"""The suites of `nac bench`, with their relays and timers."""
