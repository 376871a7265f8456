"""The kinds of node in a program. `deixis.program.tree` offers them all."""
