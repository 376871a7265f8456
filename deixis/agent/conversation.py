"""Talks to the language models about one query, and records each exchange."""

from deixis.models.chat.capability import compiler_role
from deixis.models.loader import Models
from deixis.models.protocols import Reply, Request
from deixis.tools import locate
from deixis.trace import steps
from deixis.trace.recorder import Recorder


class Conversation:
    """No model is loaded until one is asked."""

    def __init__(self, models: Models, recorder: Recorder) -> None:
        self._models, self._recorder = models, recorder

    @property
    def convention(self) -> str:
        """How the vision-language model (VLM) writes boxes."""
        return locate.convention_of(self._models.config.chat.boxes, self._models.name("vlm"))

    def ask(self, purpose: str, request: Request) -> Reply:
        """Ask the VLM, or the compiler if that is the purpose. A sheet's picture is kept with the sheet's own step."""
        role = (compiler_role(self._models) or "vlm") if purpose == "compile" else "vlm"
        reply, told = self._models.ask(request, role), request.messages[-1]
        said = " ".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]).strip()
        step = steps.Ask(
            purpose=purpose, model=self._models.name(role), prompt=told.text, reply=said,
            tokens_in=reply.tokens_in, tokens_out=reply.tokens_out,
        )  # fmt: skip
        self._recorder.add(step, None if purpose == "review" else told.image)
        return reply
