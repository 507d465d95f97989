"""Reachability and strongly connected components, for each way of storing edges."""
