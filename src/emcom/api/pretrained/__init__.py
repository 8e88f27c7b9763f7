"""Pretrained image and text models, the only part of emcom that needs torch."""
