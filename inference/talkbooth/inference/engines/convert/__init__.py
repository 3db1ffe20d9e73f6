"""Converting safetensors checkpoints without PyTorch: Llama to GGUF, and Whisper to CTranslate2."""
