"""Moved to `filmlog.labelling`."""

from filmlog.labelling import Label as Label, Value as Value, label as label, labels_on as labels_on
