"""A chat model run in this process by transformers, with or without eyes."""

import json
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    LogitsProcessorList,
)

from deixis.errors import OUT_OF_MEMORY_ADVICE, ModelError, is_out_of_memory, one_line
from deixis.models.chat.thinking import Completion, ThinkingRoom
from deixis.models.hub import Device, opened, weights
from deixis.models.protocols import Message, Reply, Request
from deixis.notices import Option

_ODDS = 10


class LocalChat:
    """Greedy decoding. Tool calls are left in the text, where the policy reads them."""

    def __init__(self, name: str, device: Device, thinking_tokens: int = 4096) -> None:
        self.name, self.device = name, device.name
        self.room = ThinkingRoom(name, thinking_tokens, hidden=False)
        with opened(name) as folder:
            config = AutoConfig.from_pretrained(folder)
            self.family: str = config.model_type
            self._sees = type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            self.processor: Any = (AutoProcessor if self._sees else AutoTokenizer).from_pretrained(folder)
            self.model = weights(
                AutoModelForImageTextToText if self._sees else AutoModelForCausalLM, folder, device, half=True
            )
        self.tokenizer: Any = self.processor.tokenizer if self._sees else self.processor
        if hasattr(getattr(self.processor, "image_processor", None), "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = False  # Seventeen tiles cost seventeen passes.

    def ask(self, request: Request) -> Reply:
        """Generate one reply."""
        return self.room.ask(self._complete, request)

    @torch.inference_mode()
    def _complete(self, request: Request) -> Completion:
        try:
            inputs = self._inputs(request.messages).to(self.device)
            if "pixel_values" in inputs:
                inputs["pixel_values"] = inputs["pixel_values"].to(self.model.dtype)
            rules = [_Schema(self._vocabulary, request.schema)] if request.schema else []
            output = self.model.generate(
                **inputs,
                max_new_tokens=request.max_tokens,
                do_sample=False,
                logits_processor=LogitsProcessorList(rules),
                output_logits=request.odds,
                return_dict_in_generate=True,
                pad_token_id=self.tokenizer.pad_token_id or self.tokenizer.eos_token_id,
            )
        except (RuntimeError, ValueError) as error:
            advice = OUT_OF_MEMORY_ADVICE if is_out_of_memory(error) else "Try it with `deixis check`, or use another."
            raise ModelError(f"{self.name} failed ({one_line(error)}). {advice}") from error
        read = inputs["input_ids"].shape[1]
        written = output.sequences[0, read:]
        odds: dict[str, float] = {}
        if request.odds:
            for chance, token in zip(*output.logits[0][0].float().softmax(-1).topk(_ODDS), strict=True):
                odds[self.tokenizer.decode([int(token)])] = float(chance)
        text = self.tokenizer.decode(written, skip_special_tokens=True).strip()
        # Some templates open the thought themselves. A schema leaves the model no way to go on with it.
        opened_thought = self.tokenizer.decode(inputs["input_ids"][0, -8:]).rstrip().endswith("<think>")
        text = f"<think>{text}" if opened_thought and not request.schema else text
        return Completion(Reply(text, (), odds, read, len(written)), len(written) >= request.max_tokens)

    def _inputs(self, messages: Any) -> Any:
        if not self._sees and any(message.image is not None for message in messages):
            raise ModelError(f"{self.name} cannot see images; give ", Option("vlm"), " a vision-language model.")
        turns = [self._turn(message) for message in messages]
        # A model that can answer without thinking is told to.
        direct = {"enable_thinking": False} if "enable_thinking" in str(self.processor.chat_template) else {}
        prompt = self.processor.apply_chat_template(turns, add_generation_prompt=True, tokenize=False, **direct)
        if not self._sees:
            return self.tokenizer(prompt, return_tensors="pt", add_special_tokens=False)
        images = [Image.fromarray(message.image) for message in messages if message.image is not None]
        if images and self.family.startswith("qwen"):
            from qwen_vl_utils import process_vision_info

            images = process_vision_info(turns, image_patch_size=self.processor.image_processor.patch_size)[0]
            return self.processor(text=[prompt], images=images, do_resize=False, return_tensors="pt")
        return self.processor(text=[prompt], images=images or None, return_tensors="pt")

    def _turn(self, message: Message) -> dict[str, Any]:
        text = self.plain(message.text)
        role = "user" if message.role == "tool" else message.role
        if not self._sees:
            return {"role": role, "content": text}
        image = [] if message.image is None else [{"type": "image", "image": Image.fromarray(message.image)}]
        return {"role": role, "content": [*image, {"type": "text", "text": text}]}

    def plain(self, text: str) -> str:
        """Break up the model's control tokens, so that a user's "<image>" stays text."""
        for token in self._controls:
            if token in text:
                text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    @cached_property
    def _controls(self) -> list[str]:
        return [str(token) for token in self.tokenizer.added_tokens_decoder.values() if token.special]

    @cached_property
    def _vocabulary(self) -> Any:
        from llguidance import hf

        ends = self.model.generation_config.eos_token_id
        size = self.model.get_output_embeddings().weight.shape[0]
        return hf.from_tokenizer(self.tokenizer, n_vocab=size, eos_token=ends[0] if isinstance(ends, list) else ends)


class _Schema:
    """Forbids each token that would take the reply outside a JSON schema."""

    def __init__(self, vocabulary: Any, schema: dict[str, Any]) -> None:
        from llguidance import LLMatcher

        grammar = LLMatcher.grammar_from_json_schema(json.dumps(schema), overrides={"whitespace_flexible": False})
        self._matcher, self._started = LLMatcher(vocabulary, grammar, log_level=0), False
        if self._matcher.is_error():
            raise ValueError(self._matcher.get_error())

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._started:
            self._matcher.consume_token(int(input_ids[0, -1]))
        self._started = True
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return scores.masked_fill(allowed[: scores.shape[1]].to(scores.device) == 0, -torch.inf)
