"""Learns what a function reads besides its arguments, while `compile` captures it.

`observer` follows the calls that the function makes. Before any code runs, `walk` adds what that
code can reach to the `surroundings`, which a replay checks. `objects` has a case for each kind of
state, and `native` knows what is implemented in C. Whatever they do not know counts as unwatchable,
and then the capture serves for one call only.
"""
