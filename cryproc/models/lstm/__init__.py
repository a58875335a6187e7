"""The bundled network: convolutions, an LSTM and self-attention over log-mel bands."""
