"""Nightreel beside its peers: speed, accuracy and scale. Start at `__main__.py`."""
