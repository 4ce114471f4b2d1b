"""Pre-training, quantisation and ONNX export: the only code that needs torch or onnx."""
