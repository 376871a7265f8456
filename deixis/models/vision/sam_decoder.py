"""SAM 2's mask decoder, with the same sums in an order that suits a CPU in float32.

A search gives SAM hundreds of prompts. Each has a few tokens, while the image has a thousand. So each projection of the
image's tokens is applied to the prompt's instead, and the pixels are put in their places only once they are masks.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _by_head(attention: Any, projected: Tensor) -> Tensor:
    return torch.unflatten(projected, -1, (attention.num_attention_heads, -1))


def _reading_image(attention: Any, tokens: Tensor, placed: Tensor, image: Tensor) -> Tensor:
    """A prompt's tokens attend to the image. The keys' bias is the same for every pixel, and so drops out."""
    heads = attention.num_attention_heads
    to_keys, to_values = (each.weight.unflatten(0, (heads, -1)) for each in (attention.k_proj, attention.v_proj))
    queries = torch.einsum("pthd,hdc->pthc", _by_head(attention, attention.q_proj(tokens)) * attention.scaling, to_keys)
    read = ((queries.flatten(1, 2) @ placed.mT).softmax(dim=-1) @ image).view(queries.shape)
    output: Tensor = attention.o_proj(
        torch.einsum("pthc,hdc->pthd", read, to_values).flatten(2) + attention.v_proj.bias
    )
    return output


def _reading_tokens(attention: Any, placed: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The image attends to a prompt's tokens."""
    heads = attention.num_attention_heads
    keys = _by_head(attention, attention.k_proj(keys)) * attention.scaling
    to_scores = torch.einsum("pthd,hdc->phtc", keys, attention.q_proj.weight.unflatten(0, (heads, -1)))
    bias = torch.einsum("pthd,hd->pht", keys, _by_head(attention, attention.q_proj.bias))
    scores = torch.unflatten(to_scores.flatten(1, 2) @ placed.mT, 1, (heads, -1)).add_(bias[..., None])
    values = _by_head(attention, attention.v_proj(values))
    outputs = torch.einsum("pthd,chd->phtc", values, _by_head(attention, attention.o_proj.weight))
    return torch.baddbmm(attention.o_proj.bias, scores.softmax(dim=2).flatten(1, 2).mT, outputs.flatten(1, 2))


def _doubled(layer: Any, pixels: Tensor, finer: Tensor) -> Tensor:
    """A transposed convolution. Each pixel's four new ones stand in a dimension of their own."""
    return torch.unflatten(pixels @ layer.weight.permute(0, 2, 3, 1).flatten(1), -1, (4, -1)).add_(finer + layer.bias)


def decode(
    decoder: Any, *, image_embeddings: Tensor, image_positional_embeddings: Tensor, sparse_prompt_embeddings: Tensor,
    dense_prompt_embeddings: Tensor, high_resolution_features: list[Tensor], **_: Any,
) -> tuple[Tensor, Tensor, None, None]:  # fmt: skip
    """As the decoder's own `forward`, for the several masks of each prompt on one image."""
    prompts, (height, width) = sparse_prompt_embeddings[0], image_embeddings.shape[2:]
    own = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
    tokens = given = torch.cat([own.expand(len(prompts), -1, -1), prompts], dim=1)
    image, places = (
        each[0].flatten(1).T.contiguous()
        for each in (image_embeddings + dense_prompt_embeddings, image_positional_embeddings)
    )
    for layer in decoder.transformer.layers:
        asking = (tokens if layer.skip_first_layer_pe else tokens + given)[None]
        attended = layer.self_attn(query=asking, key=asking, value=tokens[None])[0][0]
        tokens, placed = layer.layer_norm1(attended if layer.skip_first_layer_pe else tokens + attended), image + places
        tokens = layer.layer_norm2(
            tokens + _reading_image(layer.cross_attn_token_to_image, tokens + given, placed, image)
        )
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        image = layer.layer_norm4(
            _reading_tokens(layer.cross_attn_image_to_token, placed, tokens + given, tokens).add_(image)
        )
    last = _reading_image(decoder.transformer.final_attn_token_to_image, tokens + given, image + places, image)
    tokens = decoder.transformer.layer_norm_final_attn(tokens + last)

    finest, finer = (each[0] for each in high_resolution_features)
    finer = finer.reshape(-1, height, 2, width, 2).permute(1, 3, 2, 4, 0).reshape(height * width, 4, -1)
    finest = (
        finest.reshape(-1, height, 2, 2, width, 2, 2).permute(1, 4, 2, 5, 3, 6, 0).reshape(height * width, 4, 4, -1)
    )
    norm, pixels = decoder.upscale_layer_norm, _doubled(decoder.upscale_conv1, image, finer)
    pixels = functional.gelu(functional.layer_norm(pixels, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
    pixels = functional.gelu(_doubled(decoder.upscale_conv2, pixels, finest))
    heads = list(enumerate(decoder.output_hypernetworks_mlps))[1:]  # The first is for when one mask is wanted.
    masks = torch.stack([head(tokens[:, 2 + index]) for index, head in heads], dim=1) @ pixels.flatten(1, 3).mT
    masks = torch.unflatten(masks, 2, (height, width, 2, 2, 2, 2)).permute(0, 1, 2, 4, 6, 3, 5, 7)
    quality = decoder.iou_prediction_head(tokens[:, 1])[:, 1:]
    return masks.reshape(1, len(prompts), len(heads), 4 * height, 4 * width), quality[None], None, None
