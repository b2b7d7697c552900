"""The process in which fits run."""
