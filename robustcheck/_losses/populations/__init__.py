"""The robust loss of a whole population, and its optimum."""
