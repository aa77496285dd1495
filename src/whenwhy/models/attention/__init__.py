"""Classifiers that show their attention or their prototypes."""

# Each model's module.
MODELS = {
    "ALSTMFCN": "alstm_fcn",
    "CASFCN": "ca_sfcn",
    "TemporalVariableAttention": "temporal_variable",
    "TCL": "tcl",
    "ICULSTM": "icu_lstm",
    "UACRNN": "ua_crnn",
    "RETAIN": "retain",
    "PrototypeNetwork": "prototypes",
}
