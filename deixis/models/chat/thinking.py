"""Room for models that think before they answer.

Our requests allow a few tokens, which such a model would spend on its thoughts. An empty reply would then read as
"nothing is there", so the request is made again with room, and a model that still gives no answer is an error.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from deixis.errors import ModelError
from deixis.models.protocols import Reply, Request
from deixis.notices import warn

_THOUGHT_END = re.compile(r"</think(?:ing)?>|</thought>|\[/THINK\]")
_THOUGHT_START = re.compile(r"\s*(<think(?:ing)?>|<thought>|\[THINK\])")


@dataclass(frozen=True)
class Completion:
    """A reply as a model gave it.

    Attributes:
        cut_off: It reached the limit of tokens.
        thought: It is known to have spent tokens on thinking.
    """

    reply: Reply
    cut_off: bool = False
    thought: bool = False

    @property
    def empty(self) -> bool:
        """Whether it holds neither words nor calls."""
        return not (self.reply.text.strip() or self.reply.calls)

    def without_thoughts(self) -> "Completion":
        """The answer alone. The odds of the first token are dropped if that token began a thought."""
        *thoughts, text = _THOUGHT_END.split(self.reply.text)
        unfinished = bool(_THOUGHT_START.match(text))
        if not (thoughts or unfinished or self.thought):
            return self
        return Completion(replace(self.reply, text="" if unfinished else text.strip(), odds={}), self.cut_off, True)

    def answers(self, request: Request) -> bool:
        """Whether more tokens would add nothing."""
        opened = request.opening and re.match(request.opening, self.reply.text, re.IGNORECASE)
        return not self.cut_off or bool(opened)


class ThinkingRoom:
    """Learns whether one model thinks, and gives it room if it does.

    Args:
        hidden: Whether its thoughts may come with no mark, so that any reply that is cut off may be one.
    """

    def __init__(self, name: str, tokens: int, *, hidden: bool) -> None:
        self._name, self._tokens, self._hidden = name, tokens, hidden
        self.thinks = False

    def ask(self, complete: Callable[[Request], Completion], request: Request) -> Reply:
        """One reply with no thoughts in it. Its counts of tokens include those of a try that was cut off."""
        roomy = replace(request, max_tokens=request.max_tokens + self._tokens)
        last = complete(roomy if self.thinks else request).without_thoughts()
        if not (self.thinks or last.answers(request)):
            last = self._again(complete, roomy, last)
        self.thinks |= last.thought
        if (last.empty and (last.cut_off or last.thought)) or (last.thought and not last.answers(request)):
            spent = f"spent {roomy.max_tokens} tokens on thinking" if last.cut_off else "only thought"
            raise ModelError(
                f"{self._name} {spent}, and gave no answer. Use a model that does not think, such as an "
                '"instruct" one, or raise chat.thinking_tokens.'
            )
        if last.empty:
            warn(f"{self._name} gave an empty reply.")
        elif not last.answers(request):
            warn(f"A reply of {self._name} was too long, and was cut off.")
        return last.reply

    def _again(self, complete: Callable[[Request], Completion], roomy: Request, first: Completion) -> Completion:
        sure = first.thought or first.empty
        if not (sure or self._hidden):
            return first
        try:
            second = complete(roomy).without_thoughts()
        except ModelError:
            if sure:
                raise
            second = Completion(replace(first.reply, tokens_in=0, tokens_out=0), cut_off=True)
        # A model that only runs on and on is not given the room again, and what it wrote stands as a poor answer.
        self._hidden &= sure or not second.cut_off
        kept = second if sure or not second.cut_off else first
        tokens_in, tokens_out = (
            first.reply.tokens_in + second.reply.tokens_in,
            first.reply.tokens_out + second.reply.tokens_out,
        )
        kept = replace(kept, reply=replace(kept.reply, tokens_in=tokens_in, tokens_out=tokens_out))
        return replace(kept, thought=True).without_thoughts() if sure else kept
