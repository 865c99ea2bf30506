"""Options, recipes and the installed plugins."""
