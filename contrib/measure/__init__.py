"""Implements the measurement tools in contrib: compare, sweep, choices, simulate and others."""
