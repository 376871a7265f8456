"""The table of actions. The model policy's tools, those of MCP and the methods of Python's session come from it."""

from deixis.agent.actions import editing, looking, reviewing
from deixis.agent.actions.desk import Action, table_of

ACTIONS: dict[str, type[Action]] = table_of(looking, editing, reviewing)
