"""From cropped faces to names: the gallery, the scorers, the thresholds and FaceRecognizer."""
