"""The files that users keep, and claims as text."""
