"""Storage: DuckDB connections, the home folder, history and publication."""
