"""The files in which users keep their data."""
