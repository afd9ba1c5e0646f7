"""Distances between templates."""
