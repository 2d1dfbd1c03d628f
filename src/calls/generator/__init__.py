"""Turns the tables of src/calls into wrappers, signatures and names of constants."""
