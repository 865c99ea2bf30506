"""The readers of tables and JSON, and what they share: cells become columns, and columns become observations."""
