"""Whether a message needs the user, by rules that can say why.

`cues.cue_words` is the quick first pass for the indexer, and `verdict.judge` decides.
"""

# Verdicts are cached. Raise this when a change to the rules alters one, and `schema.VERSION` when it alters a cue word.
RULES_VERSION = 4
