"""Clean families, the recipes that turn them into cases, and the file format."""
