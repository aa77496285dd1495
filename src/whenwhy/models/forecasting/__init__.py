"""Forecasters that explain themselves."""

# Each model's module.
MODELS = {"AMLSTM": "am_lstm", "ETNODE": "etn_ode", "TFT": "tft", "NBEATS": "n_beats"}
