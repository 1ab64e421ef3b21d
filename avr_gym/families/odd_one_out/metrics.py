"""The numbers that a run on odd-one-out reports."""

BOX_METRICS = ("iou", "f1")
FEATURE_METRICS = ("f1",)
