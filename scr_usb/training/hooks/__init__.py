"""The hooks that replace USB's own, in the order in which they run after a step."""
