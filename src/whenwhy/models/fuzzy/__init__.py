"""Models made of fuzzy rules and signed graphs."""

# Each model's module.
MODELS = {"FuzzyRules": "fuzzy_rules", "NeuroFuzzy": "neuro_fuzzy", "DeepFCM": "deep_fcm"}
