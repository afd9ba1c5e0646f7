"""Pretrained networks: their weights, and the runtime that runs them."""
