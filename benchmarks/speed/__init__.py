"""Single steps and whole nights, timed beside the peers."""
