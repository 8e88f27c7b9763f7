"""Rules, reference policies and drawings. No networks and no losses."""
