"""One renderer for each form of report."""
