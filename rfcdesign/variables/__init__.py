"""Inputs and their measures."""
