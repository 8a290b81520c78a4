"""5LENet: a hand's pose from an ensemble of its fingers (Fan, Rao and Yang, Sensors 2021)."""
