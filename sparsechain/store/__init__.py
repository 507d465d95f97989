"""Results on disk: their files, and the runs that users read from them."""
