"""Many replacements for the price of a few, where the graph shows how far each can reach.

Each fast path returns None where it does not apply, would not pay, or fails its spot check. The
caller then takes the plain path.
"""
