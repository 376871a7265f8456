"""Checkpoints of real architectures with a few random weights, saved as transformers saves them."""

import string

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

LAYER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_MARKS = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for c in m.content %}{% if c.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ c.text }}{% endif %}{% endfor %}<|im_end|>{% endfor %}"
    "<|im_start|>assistant\n"
)


def saved(folder, kind, config, processor=None):
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    if processor:
        processor.save_pretrained(folder)
    return str(folder)


def clip_tokenizer():
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    words = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    return hf.CLIPTokenizer(vocab={word: n for n, word in enumerate(words)}, merges=[], pad_token="!")


def clip_parts(side):
    text = LAYER | {"vocab_size": 55, "max_position_embeddings": 16, "bos_token_id": 53, "eos_token_id": 54}
    vision = LAYER | {"image_size": side, "patch_size": 16}
    return {"text_config": text, "vision_config": vision, "projection_dim": 32}


def owlv2(folder):
    images = hf.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    config = hf.Owlv2Config(**clip_parts(64))
    return saved(folder, hf.Owlv2ForObjectDetection, config, hf.Owlv2Processor(images, clip_tokenizer()))


def clip(folder):
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
    return saved(folder, hf.CLIPModel, hf.CLIPConfig(**clip_parts(32)), hf.CLIPProcessor(images, clip_tokenizer()))


def grounding_dino(folder, kinds=(hf.GroundingDinoConfig, hf.GroundingDinoForObjectDetection), **options):
    words = [f"[unused{n}]" for n in range(1100)]  # The model knows BERT's separators by their ids.
    for number, word in {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: "."}.items():
        words[number] = word
    words[1050:1054] = ["ship", "storage", "tank", "bridge"]
    stages = {"embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4, "window_size": 2, "out_indices": [2, 3, 4]}
    config = kinds[0](
        backbone_config=hf.SwinConfig(**stages), text_config=LAYER | {"model_type": "bert", "vocab_size": 1100},
        d_model=32, encoder_layers=1, decoder_layers=2, encoder_ffn_dim=32, decoder_ffn_dim=32, num_queries=5,
        max_text_len=8, **options,
    )  # fmt: skip
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 192})
    processor = hf.GroundingDinoProcessor(images, hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)}))
    return saved(folder, kinds[1], config, processor)


def sam1(folder):
    vision = LAYER | {"image_size": 64, "output_channels": 32, "mlp_dim": 32, "num_pos_feats": 16, "window_size": 2}
    prompts = {"hidden_size": 32, "image_size": 64}
    decoder = {"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 32}
    config = hf.SamConfig(vision_config=vision, prompt_encoder_config=prompts, mask_decoder_config=decoder)
    return saved(folder, hf.SamModel, config)


def sam3(folder):
    backbone = LAYER | {"image_size": 56, "pretrain_image_size": 56, "window_size": 2, "global_attn_indexes": [0]}
    stage = {"hidden_size": 32, "num_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = hf.Sam3Config(
        vision_config={"backbone_config": hf.Sam3ViTConfig(**backbone), "fpn_hidden_size": 32},
        text_config=clip_parts(56)["text_config"] | {"max_position_embeddings": 32, "projection_dim": 32},
        geometry_encoder_config=stage, detr_encoder_config=stage, detr_decoder_config=stage | {"num_queries": 5},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )  # fmt: skip
    processor = hf.Sam3Processor(hf.Sam3ImageProcessor(size={"height": 56, "width": 56}), clip_tokenizer())
    return saved(folder, hf.Sam3Model, config, processor)


def mask2former(folder):
    stages = {"embed_dim": 8, "depths": [1] * 4, "num_heads": [1] * 4, "window_size": 2, "out_indices": [1, 2, 3, 4]}
    config = hf.Mask2FormerConfig(
        backbone_config=hf.SwinConfig(**stages), feature_size=32, mask_feature_size=32, hidden_dim=32, num_queries=4,
        encoder_feedforward_dim=32, dim_feedforward=32, encoder_layers=1, decoder_layers=2, num_attention_heads=2,
        id2label={0: "water", 1: "forest"},
    )  # fmt: skip
    images = hf.Mask2FormerImageProcessor(size={"height": 64, "width": 64})
    return saved(folder, hf.Mask2FormerForUniversalSegmentation, config, images)


def segformer(folder):
    stages = {"depths": [1] * 4, "hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    config = hf.SegformerConfig(**stages, id2label={0: "water", 1: "forest"})
    images = hf.SegformerImageProcessor(size={"height": 64, "width": 64})
    return saved(folder, hf.SegformerForSemanticSegmentation, config, images)


def qwen(folder, generation):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(QWEN_MARKS)
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|im_end|>")
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 1e4}
    text = LAYER | {"vocab_size": 262, "num_key_value_heads": 1, "head_dim": 16, "rope_parameters": rope}
    text |= {"bos_token_id": 256, "eos_token_id": 257}
    vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
    marks = {"vision_start_token_id": 258, "vision_end_token_id": 259, "image_token_id": 260, "video_token_id": 261}
    if generation == "2.5":
        config = hf.Qwen2_5_VLConfig(text_config=text, vision_config=vision | {"fullatt_block_indexes": [0]}, **marks)
        kind, parts = hf.Qwen2_5_VLForConditionalGeneration, (hf.Qwen2VLImageProcessor(), hf.Qwen2VLVideoProcessor())
        processor = hf.Qwen2_5_VLProcessor(parts[0], tokenizer, parts[1], chat_template=QWEN_TEMPLATE)
    else:
        config = hf.Qwen3VLConfig(text_config=text, vision_config=vision | {"deepstack_visual_indexes": [0]}, **marks)
        kind, images = hf.Qwen3VLForConditionalGeneration, hf.Qwen2VLImageProcessor(patch_size=16)
        processor = hf.Qwen3VLProcessor(images, tokenizer, hf.Qwen3VLVideoProcessor(), chat_template=QWEN_TEMPLATE)
    return saved(folder, kind, config, processor)


def siglip(folder):
    text = LAYER | {"vocab_size": 55, "max_position_embeddings": 16, "bos_token_id": 53, "eos_token_id": 54}
    clip_tokenizer().save_pretrained(folder)
    config = hf.SiglipConfig(text_config=text, vision_config=LAYER | {"image_size": 64, "patch_size": 16})
    return saved(folder, hf.SiglipModel, config)


def dinov2(folder):
    return saved(folder, hf.Dinov2Model, hf.Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2))


def sam2(folder):
    """This one has the full size of SAM 2.1 tiny."""
    return saved(folder, hf.Sam2Model, hf.Sam2Config())


def bert(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ship", "storage", "tank"]
    tokenizer = hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)})
    return saved(folder, hf.BertModel, hf.BertConfig(**LAYER, vocab_size=len(words)), tokenizer)
