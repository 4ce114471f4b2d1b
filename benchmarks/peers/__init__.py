"""edge-cl beside PyTorch, ONNX Runtime training and Avalanche."""
