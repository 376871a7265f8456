"""`deixis mcp`: the actions of `deixis.open` as tools of the Model Context Protocol."""
