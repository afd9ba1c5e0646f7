"""The parts that FaceRecognizer composes: an encoder of images, and the calibration of its threshold."""
