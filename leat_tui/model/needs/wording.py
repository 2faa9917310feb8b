"""What one English sentence does: ask, wait, report, or only seem to ask. The patterns read `Sentence.plain`."""

import re

ASKS = "asks a question"
CHOICE = "offers a choice"
APPROVAL = "waits for approval"
REQUEST = "asks you to do something"
ANSWER = "waits for your answer"
BLOCKED = "is blocked"
FAILURE = "reports a failure"
FINISHED = "reports finished work"
PROGRESS = "reports progress"


def any_of(*patterns: str) -> re.Pattern[str]:
    """Each must start at the start of a word, and end at the end of one."""
    return re.compile(rf"(?<![\w/-])(?:{'|'.join(patterns)})(?![\w/]|-\w)")


# The rest of a clause. Bounded, like every gap here, so that time stays linear.
_REST = r"(?:(?! but | and (?:i|we|now) )[^,;:—–]){0,160}+"
CONSENT = (
    r"approval|sign[- ]?off|go[- ]ahead|green ?light|permission|authori[sz]ation|consent|confirmation|blessing|ok|okay"
    r"|thumbs[- ]up|go/no-go|nod"
)
HELP = (
    rf"{CONSENT}|decision|input|review|answer|reply|response|guidance|direction|help|call|ruling|verdict|attention"
    r"|action|intervention|clarification|feedback|eyes|advice|steer|choice|judge?ment|opinion|look|assistance|signature"
)

# Words that look like a request and are none. They are taken out before the other rules read a sentence.
_HOLLOW = any_of(
    # Negated.
    r"(?:no longer|not|never|no|nothing|nobody|none|zero|\w+n't)(?: (?:is|am|are|be|currently|really|actually|else"
    r"|further|more|still|new|any|longer|open|other))* (?:block\w*|stuck|waiting|wait|needs?|needed|requires?"
    rf"|required|urgent|outstanding|pending){_REST}",
    rf"(?:no|zero|0|without(?: any)?) (?:[\w-]+ ){{0,3}}(?:(?:{HELP})s? (?:is |are |was )?(?:needed|required|necessary)"
    rf"{_REST}|questions?|errors?|fail\w+|conflicts?|problems?|issues?|blockers?|regressions?)",
    rf"nothing (?:[\w-]+ ){{0,2}}(?:for|from) (?:you|the \w+){_REST}"
    rf"|(?:no|not an?) (?:{HELP})(?: item)? (?:for|from) you",
    # Over.
    r"(?:was|were|had been|previously|earlier|used to be|used to) (?:\w+ly |still )?(?:block\w*|stuck|wait\w*|need\w*"
    rf"|fail\w*|down|broken|unable|unsure|not sure|going to ask|wondering){_REST}",
    rf"(?:thanks?|thank you|thx)(?: \w+){{0,3}} for{_REST}",
    rf"(?:as|per|with|got|have|received|following|after|on) your (?:{HELP}|request|instructions?)(?= ?[,;.]| i | we )",
    rf"(?:as|like) you {_REST}|you (?:asked|wanted|requested|said|approved|chose|picked|mentioned){_REST}",
    # Only supposed.
    rf"(?:if|in case|should|whenever|when) (?:i|we) (?:get|hit|run|need|am|are|find|see|have|can't){_REST}",
    rf"(?:i'll|i will|we'll|will) (?:only )?(?:ask|ping|flag|escalate|let you know|shout|tell you|check|report){_REST}",
    # Goodbyes.
    r"(?:(?:please|just|do) )*(?:let (?:me|us) know|lmk|tell me|ping me|shout|holler|reach out|say so|say the word)"
    r" (?:if|should|whenever|in case|with any)(?! (?:i|we) (?:should|can(?! help| do| assist)|may)| (?:that|this|it)"
    r"(?:'s| is) (?:ok|okay|fine|acceptable)| you (?:approve|agree))[^;]{0,200}+",
    r"if (?:you|there|anything|something)[^,]{0,120}+,? (?:(?:please|just) )*(?:let me know|ping me|shout|tell me"
    r"|reach out|say so)",
    rf"(?:please )?(?:feel free|don't hesitate|do not hesitate){_REST}|if you (?:need|want|have|'d like|like){_REST}",
    r"please (?:note|ignore|disregard|find|see|be aware|be advised|refer)",
    r"(?:await\w*|waiting (?:for|on)|ready for|standing by for) (?:(?:the|your|my|any|a) )?"
    r"(?:next|further|new|more) \w+",
)

_QUESTION_MARK = re.compile(r"(?<![$?(\[])\?++(?![\w=.\[:&]|\s\S{1,20} : )|[？؟]")
_POLITE_QUESTION = re.compile(
    r"(?:(?:is there |need |do you need )?anything (?:else|more|further)\b|(?:any )?(?:other |more )?questions\?"
    r"|how (?:are you|can i help|about that)|who (?:knew|would have)|guess what|what could (?:possibly )?go wrong"
    r"|isn't (?:that|it) |(?:\w+ ){0,3}\w+, (?:huh|eh)\?|(?:nice|neat|cool|easy|weird|funny|not bad), right\?)"
)
# The kind of question that a writer puts in order to answer it.
_LEADING_QUESTION = re.compile(
    r"(?:(?:and|so|but|now),? )?(?:why\b|how (?:did|bad|come|much faster)|remember\b"
    r"|what(?:'s| is) (?:left|new|next for)"
    r"|what (?:was|went|changed|happened|caused|broke|did i|does (?:this|that) mean)"
    r"|(?:the |root |that |good |bad )+(?:[\w-]+ ){0,3}[\w-]+\?|(?:result|cause|culprit|verdict|impact|outcome)\?)"
)
_OWN_ANSWER = re.compile(
    r"(?:(?:yes|no|nope|yep|not really|not quite|it (?:is|was|does|did|isn't|wasn't|doesn't)|none|nothing)"
    r"(?: ?[,.:;!—–-]|$)"
    r"|because\b|(?:it )?turn(?:s|ed) out|(?:short )?answer:|i checked|checked\b|never ?mind|apparently\b)"
)
_FOR_THE_READER = re.compile(r"\b(?:you|your|should|shall|may i|can i|ok|okay|or)\b")
_UNMARKED_QUESTION = re.compile(
    r"(?:^|[,;:—–] ?| - )(?:(?:so|and|but|also) )?(?:(?:should|shall|may|can|could|do|am) (?:i|we)"
    r"|(?:can|could|would|will|do|did|are|have) (?:you|u)"
    r"|(?:is|would) (?:it|that|this) (?:be )?(?:ok|okay|fine|safe|alright)"
    r"|(?:which|what|where|when|who|how)(?: [\w-]+){0,3} (?:should|shall|do|would|can) (?:i|we|you)|want me to"
    r"|(?:ok|okay) to|any objections?)\b"
)

_STRONG_ORDERS = (
    r"approve|confirm|choose|pick|decide|advise|clarify|authori[sz]e|reply|respond|answer|sign off|unblock|grant|renew"
    r"|provide|top up|weigh in|take a look|have a look|look at|tell me|give me|send me|get back|re-?authenticate|log in"
)
_ORDERS = (
    r"review|check|verify|merge|run|re-?run|restart|rotate|send|share|paste|add|set|enable|disable|open|click|accept"
    r"|sign|upload|create|delete|remove|raise|bump|increase|invite|plug|reboot|kill|stop|revoke|fix|update|read|enter"
    r"|pay|call|free up|install|unlock|resolve|deploy|push|tag|publish|put|drop|give|reset|extend|refresh|attach"
)
_OPENING = r"(?:^|[,;:—–] ?| - )(?:(?:just|now|then|so|go|and|either) )*"
_RULES = [
    (
        APPROVAL,
        any_of(
            r"(?:need(?:s|ing)?|requir(?:es?|ing)|request(?:s|ing)?|await(?:s|ing)?|pending|seeking|until|without"
            r"|(?:wait(?:s|ing)?|holding|paused|asking|ready|gated|blocked|held|parked) (?:for|on))"
            rf" (?:(?:your|an?|the|explicit|final|human|operator|manual|written|plan) )*(?:{CONSENT})"
            r"(?! from (?!you|a human|a person|the (?:operator|user|owner)))",
            rf"(?:{CONSENT}) (?:is )?(?:still )?(?:needed|required|requested|request|pending)"
            r"|your (?:go|yes|word|say-so)"
            rf"|(?:for|pending) your (?:{CONSENT})",
            r"(?:until|once|when|after|as soon as|unless|if|before) you(?:'ve| have)? (?:approve|confirm|sign|ok|agree"
            r"|say|give|object)\w*|say the word|^permission to|(?:on|upon) your (?:signal|mark|approval)",
        ),
    ),
    (
        CHOICE,
        any_of(
            r"your (?:call|choice|pick|decision|preference|move)|up to you|(?:over|back) to you"
            r"|you (?:decide|choose|pick)",
            r"(?:pick|choose|select) (?:one|between|either|an? option)|which(?:ever)? (?:\w+ ){1,3}you (?:want|prefer)",
            r"^(?:(?:two|three|four|\d|the|my|our) )?(?:options|choices|ways(?: forward| to go)?|paths)"
            r"(?: are| i see)?(?=:|\.|$)",
            r"(?:i|we) (?:can|could) either|either (?:i|we)|(?:decision|choice) (?:is )?(?:yours|needed|required|time)",
            r"(?:i|we) (?:can|could) [^.;]{3,120}?, or|torn between|(?:can't|cannot) decide",
        ),
    ),
    (
        REQUEST,
        any_of(
            r"please|pls|plz|kindly|let (?:me|us) know|lmk|(?:can|could|would) (?:you|someone|somebody)",
            r"(?:need|needs|want|like|for) you to|you(?:'ll| will|'d| would| may| might| still)* (?:need|have|want) to",
            r"you (?:must|should(?! (?:see|now|have|get|be|find|receive)))|only you"
            r"|(?:from|by) you(?= ?[.,;:!]|$| before| to)",
            r"(?:i'd|i would|would) (?:really )?(?:appreciate|love|welcome|value)"
            r"|(?:i'd|i would) like (?:your|a second)",
            r"(?:would|it'd) (?:be (?:great|good|helpful|nice)|help) if|could use (?:your|a hand|some help|a second)",
            r"when(?:ever)? you (?:get|have) (?:a|the) (?:chance|moment|minute|sec\w*|time)"
            r"|at your (?:earliest )?convenience",
            rf"(?:{HELP}|credentials?|access) (?:is |are )?(?:needed|required|requested|wanted)|action items? for you",
            r"(?:ready|up|open) for (?:your \w+|you|(?:final |human )?review)|todo for you|assigned to you",
            r"(?:someone|somebody|a human|a person) (?:\w+ ){0,4}(?:needs? to|has to|have to|must|should)",
            rf"{_OPENING}(?:{_STRONG_ORDERS})(?! (?:is|was|of|from|sent|received|done|complete\w*|\w+ed)\b|:|-)",
            rf"^(?:(?:just|now|then|go) )?(?:{_ORDERS}) (?:the|my|this|that|these|those|it|me|us|your|an?|our|pr)"
            r"(?![^.]{0,80} (?:to (?:see|reproduce|try|view)|for (?:the )?(?:details|more)))",
        ),
    ),
    (
        ANSWER,
        any_of(
            r"(?:wait(?:s|ing)?|blocked|holding|depends|stuck|paused) (?:for|on) "
            r"(?:your?|an? (?:answer|decision|reply))",
            r"(?:await(?:s|ing)?|pending|need(?:s|ing)?|requires?) (?:your?|instructions)|until (?:you|i hear)",
            r"(?:haven't|have not|not) heard back|still (?:no|need an?) (?:answer|reply|response)|waiting to hear",
            r"(?:need(?:s|ing)?|requir(?:es?|ing)|request(?:s|ing)|await(?:s|ing)|waiting (?:for|on))"
            rf" (?:[\w'-]+ ){{0,2}}(?:{HELP}|human|person)",
            r"(?:not sure|unsure|unclear|don't know|do not know|can't tell|wondering|need to know) (?:about |to me )?"
            r"(?:whether|if|which|what|how|where|who)"
            r"|(?:asks|is asking|wants to know)(?=:| you| whether| if| which| wh)",
            r"^(?:(?:quick|open|one|a|two) )?(?:questions?|q)(?=:| for you| from)"
            r"|^(?:help|sos|escalation|escalating|urgent)",
            r"(?:once|as soon as|when) you(?:'ve| have)? (?:\w+ed|add|send|provide|share|tell|decide|pick|merge|set)",
        ),
    ),
    (
        BLOCKED,
        any_of(
            r"(?<!\d )(?<!now )blocked(?! (?:\d|the |an? |all ))"
            r"|blocker(?! (?:is |was )?(?:gone|cleared|resolved|fixed))",
            r"blockers(?=:|$)|stuck|stalled|at a standstill|dead in the water|locked out|(?:giving|gave|given) up",
            r"(?:can't|cannot|can not|unable to|won't|no way to) (?:\w+ly )?(?:proceed|continue|go (?:on|further|any)"
            r"|move|finish|start|access|push|deploy|merge|log ?in|get|reach|do|run|complete|make progress"
            r"|authenticate)",
            r"(?:don't|do not) have (?:\w+ ){0,3}(?:access|permissions?|rights|credentials?|key|token|password)",
            r"(?:no|lack|missing) (?:\w+ )?(?:access|permissions?|rights|credentials)"
            r"|out of (?:ideas|options|credits?)",
            r"(?:paused|pausing|holding|halted|halting|stopped|stopping|on hold|parked|holding off)(?: \w+){0,4} until",
            r"(?:i|we)(?:'ll| will| still| also| now| urgently)* "
            r"(?:need|require)(?! to| no| about| another \d| \d| a few)",
            r"^(?:still |urgently )?need(?! to| no)|(?:i've|i have|i'm|i am) (?:stopped|paused|halted|holding)",
            r"(?:stopping|stopped|pausing|paused|holding) (?:here|work|off)",
        ),
    ),
]
_FAILURE = any_of(
    r"fail(?:s|ed|ing|ure)|(?:is|are|went|still) "
    r"(?:down|broken|red|full|unreachable|offline|missing|invalid|corrupt\w*)",
    r"crash(?:ed|es|ing)|expire[sd]|denied|rejected|refused|revoked|exhausted|exceeded|outage|leaked|exposed|aborted",
    r"data loss|ran out|out of (?:disk|memory|space|quota|budget)|timed out|^(?:error|fatal|critical|alert)"
    r"|accidentally",
    r"by mistake|compromised|declined|suspended|(?:returns?|returning|getting) (?:an? )?(?:40[13]|5\d\d)s?",
)
_HANDLED = any_of(
    r"fix(?:ed|es|ing)|resolved|recovered|restored|retrying|re-?running|investigating|looking into|digging|debugging",
    r"work(?:ed|ing) around|workaround|on it|handled|handling|passe[sd]|passing|green|succeeded|back (?:up|online|to)",
    r"as expected|expected|harmless|unrelated|pre-?existing|flak[ey]|renewed|patched|i'll|i will|will retry|now"
    r"|instead",
    r"cleared|sorted|switched|reverted|added|fine|healthy|regenerated|refreshed|done|merged|completed?",
)
_NOT_HANDLED = any_of(r"(?:not|never|\w+n't|nothing|nobody) (?:\w+ ){0,2}\w+|(?:right|for|by) now")
_OVER = any_of(
    r"unblocked|never ?mind|(?:figured|sorted|worked) (?:it|that|this) out|(?:found|got) (?:a workaround|the answer)",
    r"work(?:ed|ing) around (?:it|that|this)|(?:resolved|solved|fixed|answered) (?:it|that|this) myself",
    r"(?:that's|that is|it's|this is) (?:now )?(?:resolved|sorted|fixed|cleared)|scratch that|(?:resolved|cleared) now",
)
_YOU = any_of(r"your?|yours|you'(?:re|ll|d|ve)")
_HARMLESS_YOU = any_of(
    r"you(?: can| may| could|'ll| will| should)(?: now| also)? \w+|(?:thank|see|to|keep(?:ing)?|let(?:ting)?|told) you",
    r"your (?:info\w*|reference|records|inbox|question|request|note|message|suggestion|comments?|notes|feedback)",
    r"you(?:'re| are| were) (?:right|welcome|all set|good)|you \w+ed|you (?:know|sent|gave|found|saw|left|wrote)",
    r"(?:as|per|from|with|using|following|applied|addressed|used|got|to|in|of) your(?! court| hands)|if you",
)
_FINISHED = any_of(
    r"done|merged|finished|completed?|shipped|landed|deployed|released|published|fixed|resolved|pushed|green|passe[sd]",
    r"passing|pass|succeeded|success\w*|closed|live|wrapped up|lgtm",
)
_PROGRESS = any_of(
    r"\w{2,30}(?<!e)ed|wrote|written|built|rebuilt|ran|reran|sent|found|made|took|went|got|left|kept|cut|began|saw|did",
    r"^(?:still |now |currently |just )?\w{2,30}ing|(?:i'm|i am|we're|is|are|am) (?:\w+ )?\w{2,30}ing|i'll|i will|will",
    r"fyi|heads[- ]up|status|update|progress|summary|report|results?|eta|heartbeat|idle|alive|online|healthy|ok|ready",
    r"standing by|underway|on track|nominal|stable|clean|fine|good|normal|quiet|available|none_*|nothing|no|now"
    r"|halfway",
    r"\d+ ?(?:%|ms|of \d+)|\d+/\d+|thanks?|thank you|is (?:up|in|at|out|back)|are (?:up|in|at)|here(?:'s| is| are)|yes",
    r"hello|hi|morning|signing off|works|looks?|see|^(?:it|that|they) \w+s|uses|lives",
)


def in_earnest(plain: str) -> str:
    """The sentence without what is negated, past, supposed or merely polite."""
    return _HOLLOW.sub("~", plain)


def is_question(plain: str, following: str) -> bool:
    """One that is meant for the reader. `following` is the next sentence, which may answer it."""
    if not _QUESTION_MARK.search(plain):
        return bool(_UNMARKED_QUESTION.search(in_earnest(plain)))
    if _POLITE_QUESTION.match(plain) or following.startswith("a:"):
        return False
    if not following or _QUESTION_MARK.search(following):
        return True
    if plain.startswith(("you asked", "re:", "re ")):
        return False
    return bool(_FOR_THE_READER.search(plain) or not (_OWN_ANSWER.match(following) or _LEADING_QUESTION.match(plain)))


def demand(plain: str) -> str:
    """Why a sentence that is no question needs its reader, or nothing."""
    earnest = in_earnest(plain)
    return next((why for why, rule in _RULES if rule.search(earnest)), "")


def involves_the_reader(plain: str) -> bool:
    """Speaks of "you" in a way that no rule knows, which may be a request."""
    return bool(_YOU.search(_HARMLESS_YOU.sub("~", in_earnest(plain))))


def is_failure(plain: str) -> bool:
    return bool(_FAILURE.search(in_earnest(plain)))


def is_handled(plain: str) -> bool:
    """Says that a failure is mended, harmless or being worked on."""
    return bool(_HANDLED.search(_NOT_HANDLED.sub("~", plain)))


def takes_back(plain: str) -> bool:
    """Says that what came before is settled."""
    return bool(_OVER.search(plain)) and not any(
        word in plain for word in ("not ", "n't ", "once ", "until ", "to be ")
    )


def report(plain: str) -> str:
    """What kind of report a sentence is, or nothing."""
    if _FINISHED.search(_NOT_HANDLED.sub("~", plain)):
        return FINISHED
    return PROGRESS if _PROGRESS.search(plain) or _HOLLOW.search(plain) else ""
