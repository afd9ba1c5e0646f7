"""Protocols that split a data set, the run that refits in each split, and its metrics."""
