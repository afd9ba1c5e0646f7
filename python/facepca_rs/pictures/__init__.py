"""Files, Pillow images and arrays to upright pixels."""
