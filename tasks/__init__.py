"""The stages of a night: thin Prefect tasks over plain functions."""
