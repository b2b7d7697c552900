"""A fit that is a program in any language."""
