"""The numeric machinery that the models are built from."""
