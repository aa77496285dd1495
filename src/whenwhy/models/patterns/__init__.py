"""Classifiers that go by words and shapelets."""

# Each model's module.
MODELS = {
    "SAXVSM": "sax_vsm",
    "MrSEQL": "mr_seql",
    "ShapeletTree": "shapelet_tree",
    "ShapeletTransform": "shapelet_transform",
    "LearnedShapelets": "learned",
    "ELIS": "elis",
    "BSPCover": "bsp_cover",
    "AdversarialShapelets": "adversarial",
    "GeneralisedShapelets": "generalised",
}
