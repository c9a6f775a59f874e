"""The fitted family: NFAC, FAC, CACLA and NFQ."""
