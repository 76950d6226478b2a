"""The other side of every comparison. Nothing here imports Nightreel.

Each library is imported where it is used, so that a process pays only for those that it needs.
"""
