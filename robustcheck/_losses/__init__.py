"""For each task: the robust loss, the worst move and the certified optimum."""
