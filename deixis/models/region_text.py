"""Three ways to say how well names suit crops: a caption's likelihood, a multiple choice, and CLIP."""

import hashlib
import string
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from deixis import prompts
from deixis.arrays import Floats, Pixels
from deixis.models.hub import Device, opened, weights
from deixis.models.local import LocalChat
from deixis.models.protocols import Chat, Message, RegionText, Request
from deixis.progress import track

Count = Callable[[int, int], None]
"""Told the tokens in and out of each call."""
_PRIOR_SHARE = 0.75  # How much of a name's likelihood for a blank picture is taken off.
_REMEMBERED = 256


def for_chat(chat: Chat, count: Count) -> RegionText:
    """The best way to use this VLM as a scorer."""
    if isinstance(chat, LocalChat) and chat.family in ("idefics3", "smolvlm"):
        return Captions(chat, count)
    return Choices(chat, count)


class Captions:
    """How likely SmolVLM is to caption a crop with each name.

    Its vision tower is most of the cost and works only at its native size, so four crops share a
    pass, and the language model then reads one crop's quarter of the tokens. All names branch from
    one prefix, under an attention mask that keeps them apart.
    """

    def __init__(self, chat: LocalChat, count: Count) -> None:
        self.name, self._chat, self._count = chat.name, chat, count
        self._model, self._side = chat.model.model, chat.model.config.vision_config.image_size
        self._seen: OrderedDict[bytes, torch.Tensor] = OrderedDict()
        self._priors: dict[str, float] = {}
        turn = [
            {
                "role": "user",
                "content": [{"type": "image"}, {"type": "text", "text": prompts.render("caption_question")}],
            }
        ]
        before, after = chat.processor.apply_chat_template(turn, add_generation_prompt=True).split("<image>")
        self._before = self._ids(f"{before}<fake_token_around_image><global-img>")
        self._after = self._ids(f"<fake_token_around_image>{after} {prompts.render('caption_opening')}")

    def _ids(self, text: str) -> list[int]:
        return list(self._chat.tokenizer(text, add_special_tokens=False)["input_ids"])

    @torch.inference_mode()
    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """Log-likelihoods, less most of each name's own frequency."""
        if new := [name for name in names if name not in self._priors]:
            blank = np.full((8, 8, 3), (110, 115, 105), np.uint8)
            self._priors |= dict(zip(new, self._likelihoods(self._tokens([blank])[0], new).tolist(), strict=True))
        rows = []
        for start in track(range(0, len(crops), 4), "Naming regions"):
            rows += [self._likelihoods(tokens, names) for tokens in self._tokens(crops[start : start + 4])]
        return np.asarray(np.array(rows) - _PRIOR_SHARE * np.array([self._priors[name] for name in names]))

    def _tokens(self, crops: Sequence[Pixels]) -> list[torch.Tensor]:
        """The visual tokens of up to four crops."""
        name = hashlib.sha256(b"".join(crop.tobytes() for crop in crops)).digest()
        if name not in self._seen:
            half, sheet = self._side // 2, Image.new("RGB", (self._side, self._side), (128, 128, 128))
            for index, crop in enumerate(crops):
                sheet.paste(
                    Image.fromarray(crop).resize((half, half), Image.Resampling.BICUBIC),
                    (index % 2 * half, index // 2 * half),
                )
            pixels = (
                torch.tensor(np.asarray(sheet)).permute(2, 0, 1)[None].to(self._chat.device, self._model.dtype) / 127.5
                - 1
            )
            tokens = self._model.connector(self._model.vision_model(pixel_values=pixels).last_hidden_state)[0]
            across = round(len(tokens) ** 0.5) // 2
            self._seen[name] = tokens.reshape(2, across, 2, across, -1).transpose(1, 2).reshape(4, across * across, -1)
            if len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)
        return list(self._seen[name][: len(crops)])

    def _likelihoods(self, visual: torch.Tensor, names: Sequence[str]) -> Floats:
        device, embed = self._chat.device, self._model.text_model.get_input_embeddings()
        spelt = [self._ids(" " + self._chat.plain(name)) for name in names]
        shared = len(self._before) + len(visual) + len(self._after)
        # A name's last token predicts nothing that is needed, so it is not fed in.
        fed = [(branch, at, token) for branch, ids in enumerate(spelt, 1) for at, token in enumerate(ids[:-1])]
        words = embed(torch.tensor(self._before + self._after + [token for _, _, token in fed], device=device))
        inputs = torch.cat([words[: len(self._before)], visual, words[len(self._before) :]])
        branches = torch.tensor([0] * shared + [branch for branch, _, _ in fed], device=device)
        positions = torch.tensor([*range(shared), *(shared + at for _, at, _ in fed)], device=device)
        visible = ((branches == 0) | (branches == branches[:, None])).tril()
        states = self._model.text_model(
            inputs_embeds=inputs[None],
            position_ids=positions[None],
            attention_mask=visible[None, None],
            use_cache=False,
        ).last_hidden_state[0, shared - 1 :]
        chances = self._chat.model.lm_head(states).float().log_softmax(dim=-1).cpu().numpy()
        self._count(len(inputs), 0)
        totals, row = [], 1
        for ids in spelt:
            totals.append(chances[[0, *range(row, row + len(ids) - 1)], ids].sum())
            row += len(ids) - 1
        return np.array(totals)


class Choices:
    """Any VLM, asked which of the names a crop shows."""

    def __init__(self, chat: Chat, count: Count) -> None:
        self.name, self._chat, self._count = chat.name, chat, count

    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """The log-probability of each name's letter. Names past the alphabet's end are not offered."""
        letters = string.ascii_uppercase[: len(names)]
        question = prompts.render("name_region", names=names[: len(letters)], letters=letters)
        chances = np.full((len(crops), len(names)), 1e-4)
        for row, crop in zip(chances, track(crops, "Naming regions"), strict=True):
            reply = self._chat.ask(Request([Message("user", question, crop)], 4, odds=True))
            self._count(reply.tokens_in, reply.tokens_out)
            for token, chance in (reply.odds or {next(iter(reply.text.split()), ""): 1.0}).items():
                if (letter := token.strip(" .*)(:\n")) in list(letters):
                    row[letters.index(letter)] += chance
        return np.log(chances)


class Clip:
    """A contrastive image-text model: CLIP, SigLIP, RemoteCLIP and their like."""

    def __init__(self, name: str, device: Device) -> None:
        self.name, self._device = name, device.name
        with opened(name) as folder:
            self._processor: Any = AutoProcessor.from_pretrained(folder)
            self._model = weights(AutoModel, folder, device)
            self._length = self._model.config.text_config.max_position_embeddings

    @torch.inference_mode()
    def score(self, crops: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """The model's own logits."""
        text = self._processor.tokenizer(
            [f"a photo of a {name}" for name in names], padding="max_length", truncation=True,
            max_length=self._length, split_special_tokens=True, return_tensors="pt",
        )  # fmt: skip
        images = self._processor.image_processor(images=[Image.fromarray(crop) for crop in crops], return_tensors="pt")
        return np.asarray(
            self._model(**text.to(self._device), **images.to(self._device)).logits_per_image.float().cpu().numpy()
        )
