"""Writes SmolVLM in llama.cpp's format, so that its server can be tried with weights that the other tests have."""

import json
from pathlib import Path

import gguf
import torch
from safetensors.torch import load_file

SIDE = 256  # Half of what it was trained on, as the image encoder is slow on a CPU.
# SmolVLM's own template knows no tools, and llama.cpp only builds a grammar from their schemas if the template does.
TEMPLATE = """{% if tools %}<|im_start|>System: {% for tool in tools %}{{ tool.function.name }} {% endfor %}
Call one as <tool_call>
{"name": ..., "arguments": ...}
</tool_call><end_of_utterance>
{% endif %}{% for message in messages %}{{ message.role | capitalize }}: {{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<end_of_utterance>
{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"""


def _save(writer, tensors):
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _renamed(tensors, architecture, layers):
    names = gguf.get_tensor_name_map(architecture, layers)
    return {names.get_name(name, try_suffixes=(".weight", ".bias")): tensor for name, tensor in tensors.items()}


def _language_model(path, config, tokenizer, weights):
    writer, heads = gguf.GGUFWriter(path, "llama"), config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<end_of_utterance>"])
    writer.add_chat_template(TEMPLATE)
    tensors = {}
    for name, tensor in weights.items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring rows, and transformers halves.
            half = config["hidden_size"] // heads // 2
            tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
        tensors[name.replace("text_model.", "")] = tensor
    _save(writer, _renamed(tensors, gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]))


def _projector(path, config, weights):
    writer, vision, layers = gguf.GGUFWriter(path, "clip"), config["vision_config"], 12
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_image_size(SIDE)
    writer.add_vision_preproc_image_size(SIDE)
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(4 * vision["hidden_size"])
    writer.add_vision_block_count(layers)
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_use_gelu(True)
    (name,) = (name for name in weights if "position_embedding" in name)
    across, halved = (side // vision["patch_size"] for side in (vision["image_size"], SIDE))
    grid = weights[name].float().T.reshape(-1, across, across)
    weights[name] = torch.nn.functional.adaptive_avg_pool2d(grid, halved).flatten(1).T.contiguous()
    _save(writer, _renamed(weights, gguf.MODEL_ARCH.MMPROJ, layers))


def smolvlm(checkpoint, folder):
    """The options that make llama-server load it."""
    config, tokenizer = (json.loads(Path(checkpoint, name).read_text()) for name in ("config.json", "tokenizer.json"))
    weights = load_file(Path(checkpoint, "model.safetensors"))
    seeing = {name: tensor for name, tensor in weights.items() if "vision_model" in name or "connector" in name}
    writing = {name: tensor for name, tensor in weights.items() if name not in seeing}
    _language_model(folder / "model.gguf", config["text_config"], tokenizer, writing)
    _projector(folder / "projector.gguf", config, seeing)
    return ["--model", folder / "model.gguf", "--mmproj", folder / "projector.gguf"]
