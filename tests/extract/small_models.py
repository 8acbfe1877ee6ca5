"""Small models of the transformers library with random weights, saved as the hub has them."""

import torch
import transformers as t

SIZE = 32
SMALL = {"hidden_size": 48, "num_attention_heads": 2, "num_hidden_layers": 2, "image_size": SIZE}
VIT = SMALL | {"intermediate_size": 64, "patch_size": 8}
# Unlike any default, so that a test notices if these are not read.
SCALING = {"image_mean": [0.3, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
SQUARE = {"height": SIZE, "width": SIZE}
CROPPED = SCALING | {"size": {"shortest_edge": SIZE}, "crop_size": SQUARE}

MODELS = {
    "dinov2": lambda: (
        t.Dinov2Model(t.Dinov2Config(**SMALL | {"patch_size": 8, "num_hidden_layers": 10})),
        t.BitImageProcessor(**CROPPED),
    ),
    "vjepa2": lambda: (
        t.VJEPA2Model(
            t.VJEPA2Config(
                **SMALL,
                crop_size=64,
                pred_hidden_size=24,
                pred_num_attention_heads=2,
                pred_num_hidden_layers=1,
            )
        ),
        t.VJEPA2VideoProcessor(**CROPPED),
    ),
    "vit": lambda: (
        t.ViTForImageClassification(t.ViTConfig(**VIT)),
        t.ViTImageProcessor(size=SQUARE, **SCALING),
    ),
    "clip": lambda: (
        t.CLIPModel(t.CLIPConfig(vision_config=VIT, text_config=VIT | {"vocab_size": 9})),
        t.CLIPImageProcessor(**CROPPED),
    ),
    "videomae": lambda: (
        t.VideoMAEForVideoClassification(t.VideoMAEConfig(**VIT, num_frames=16)),
        t.VideoMAEImageProcessor(**CROPPED),
    ),
    "timesformer": lambda: (
        t.TimesformerModel(t.TimesformerConfig(**VIT, num_frames=8)),
        t.VideoMAEImageProcessor(**CROPPED),
    ),
    "vivit": lambda: (  # whose processor also shifts the pixels
        t.VivitModel(t.VivitConfig(**VIT, num_frames=4, tubelet_size=[2, 8, 8])),
        t.VivitImageProcessor(**CROPPED),
    ),
}


def saved_model(kind, folder):
    """Return the model and its processor too."""
    torch.manual_seed(0)
    model, processor = MODELS[kind]()
    # As they start, biases are zero and layers add almost nothing, which would hide mistakes.
    for weight in model.eval().requires_grad_(False).parameters():
        weight += torch.randn_like(weight) * (
            0.5 / weight[0].numel() ** 0.5 if weight.ndim > 1 else 0.1
        )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor
