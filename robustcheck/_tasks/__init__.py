"""One module for each task. Nothing outside this package compares a task's name."""
