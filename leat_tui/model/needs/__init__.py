"""Whether a message needs the user, by rules that can say why.

`cues.cue_words` is the quick first pass for the indexer, and `verdict.judge` decides.
"""
