"""The estimators that turn images into features, one a file."""
