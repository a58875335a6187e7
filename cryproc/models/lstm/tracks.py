"""The outputs of the network, in order."""

TRACKS = ("cry", "exp_cry", "insp_cry", "overlap", "speech")
CRY, EXPIRATION, INSPIRATION, OVERLAP, SPEECH = range(len(TRACKS))
