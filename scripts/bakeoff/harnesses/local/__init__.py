"""The embedded harness: llama.cpp in a child process, on a GGUF file or a hub repository."""
