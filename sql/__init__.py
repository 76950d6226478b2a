"""The SQL of a night: one table per file, in folders by stage."""
