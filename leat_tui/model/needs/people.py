"""How a message that is addressed elsewhere calls the user: by name, or by asking for a person."""

import re
from functools import lru_cache

from leat_tui.model.needs.cues import GREETING
from leat_tui.model.needs.wording import CONSENT, HELP, any_of, in_earnest

# A bare "owner" may be an agent's name. It is the user only when it is one of their aliases.
_ROLES = r"humans?|person|operator|overseer|admin|administrator|maintainer|boss|(?:(?<=the )|(?<=an ))owner"
_ARTICLE = r"(?:(?:an?|the|our|some|real|actual|live|human|repo|project|account|org|billing|on-call) )*"
_SOMEONE = (
    r"(?:someone|somebody) (?:with (?:[\w-]+ ){0,3}(?:access|rights|permissions?|authority|admin|card|credentials|keys?"
    r"|privileges|hands)|human|physically|on[- ]site|in person|(?:in|from) (?:legal|finance|billing|it))"
)
_DECIDES = (
    r"approve|sign|decide|confirm|choose|pick|review|weigh|authori[sz]e|ok|okay|green-?light|rule|answer|reply|respond"
    r"|renew|grant|unblock|look|say|tell|give|get back|come back|clarify|provide|step|make the call"
)
# What follows a person. A noun there would make it a thing, as in "a user table".
_THEN = (
    r"(?= ?(?:[^\w\s']|$)| (?:to|who|with|for|before|here|on|in the loop|at|now|since|about|first|and|or|so|if"
    r"|whether|which|what|because|as|too|again|but)\b)"
)
_WAITS = (
    r"need(?:s|ing)?|requir(?:es?|ing)|await(?:s|ing)?|pending|request(?:s|ing)|(?:will|would|it'll|going to) take"
    r"|(?:wait(?:s|ing)?|blocked|stuck|gated|holding|paused|parked|held|depends|hold) (?:for|on|by)"
)
# Here "the user" or "the operator" is part of the software that is being described.
_SOFTWARE = any_of(
    r"form|dialog|modal|wizard|button|screen|page|cli|ui|installer|endpoint|handler|function|component|session|flow",
    r"checkout|signup|onboarding|kubernetes|k8s|helm|crds?|pods?|reconcil\w+|operands?|precedence|parser|column|field",
)
_SENDER_WAITS = any_of(r"i|i'm|we|we're|blocked|stuck|sign[- ]?off|approval|decision|go-ahead|decide|approve")
_DESCRIBES = re.compile(
    r"^(?:added|implemented|documented|wrote|if|when|whenever|by design)\b|\b(?:now|always) requires?"
)
_ANYONE = any_of(
    r"(?:needs?|requires?|awaiting|waiting (?:for|on)|pending|blocked on) (?:an? )?(?:(?:final |explicit )?sign[- ]?off"
    r"|manual (?:intervention|approval|action|decision|sign[- ]?off))(?! (?:from|by))",
    r"manual (?:intervention|approval|action) (?:is )?(?:needed|required)|needs[_-]human",
)
_SPEAKS = (
    r"said|says|asked|asks|wants|wanted|told|approved|confirmed|decided|chose|picked|mentioned|noted|suggested|prefers"
    r"|requested|signed|gave|agreed|rejected|answered|replied|pointed|okayed|ok'd|flagged|reviewed|is (?:away|out|back)"
)
_TO_ANOTHER = re.compile(r"@[\w-]+")


class Callers:
    """The patterns that depend on what the user is called."""

    def __init__(self, names: frozenset[str]) -> None:
        me = "(?:" + ("|".join(map(re.escape, sorted(names))) or "(?!)") + r")(?![\w-]|[./]\w)"
        self._mention = re.compile(rf"(?<![\w@/-])@{me}")
        self._reference = re.compile(
            r"\b(?:per|cc|fyi|thanks|thank you|thx|according to|told|asked|by|with|from|to|for|on|as|like|what|that)"
            rf":?,? @{me}|@{me}(?:'s| (?:(?:has|had|already|just|also) )*(?:{_SPEAKS})\b)"
        )
        self._vocative = re.compile(rf"^{GREETING}{me}(?:[,?!]| [—–-]|—)|, {me}\?|^(?:hey|hi|hello|dear) {me}")
        self._label = re.compile(rf"^{GREETING}@?{me}[:\]]")
        self._opening = re.compile(rf"^{GREETING}(?:(?:@[\w-]+|and|&)[ ,]+){{0,8}}@?{me}[,:]? *(?:[—–-] *)?")
        who = rf"(?:{_ARTICLE}(?:@?{me}|(?:{_ROLES}|(?<=the )user)(?![\w/-]))|{_SOMEONE})"
        sure = rf"(?:{_ARTICLE}(?:(?!user)@?{me}|(?:{_ROLES})(?![\w/-]))|{_SOMEONE})"
        its = rf"(?:'s)? (?:(?:final|explicit|written) )?(?:{HELP}|go|yes|word|hands?)"
        self._wanted = any_of(
            rf"(?:{_WAITS}) (?:{who}(?:{_THEN}|{its})|(?:[\w-]+ ){{0,4}}(?:from|by) {who}{_THEN})",
            rf"(?:until|till|unless) (?:{sure} (?:\w+s|has|can|is back)|{who} (?:has |can )?(?:{_DECIDES})\w*)",
            rf"(?:until|till) (?:we|i) (?:hear|get|have) (?:[\w-]+ ){{0,3}}(?:from {who}|{who}{its})",
            rf"(?:can't|cannot|won't|not|nothing|don't)[^.;]{{0,80}}? without "
            rf"(?:{who}(?:{_THEN}|{its})|(?:{CONSENT}) from {who})",
            rf"{who}(?:{its})? (?:is )?(?:still )?(?:needed|required|requested(?=:|\.|$))",
            rf"(?:{HELP}) from {who} (?:is )?(?:still )?(?:needed|required|pending)",
            rf"(?:^|(?<=[,;:—] )|(?:so|and|but|think|that|then) ){sure} (?:(?:will|would|still|really|now|probably) )*"
            r"(?:needs? to|has to|have to|must|should)(?! (?:be|have|not|never|see))",
            rf"{who} (?:(?:will|would|still) )*(?:needs? to|has to|have to|must|should) (?:{_DECIDES})(?! in| up)",
            rf"only {who} (?:can|could|has|knows|may)|(?:can|could|would) (?:{sure} \w+|{who} (?:please|{_DECIDES}))",
            rf"(?:escalat(?:e|ing)|flagging|deferring|leaving)(?: [\w#-]+){{0,3}} (?:to|for) {who}{_THEN}",
            rf"(?:{HELP}|question|one|matter|job) for {who}{_THEN}"
            rf"|(?:is|that's|it's) (?:up to {who}|{who}'s (?:call|decision))",
            rf"(?:to|should|someone|somebody|please|let's|you|anyone) (?:ask|ping|page|get) {who}{_THEN}",
            rf"(?:has|have) to (?:be \w+|come) (?:by|from) {who}{_THEN}|must (?:be \w+|come) (?:by|from) {who}{_THEN}",
        )

    def is_mentioned(self, plain: str) -> bool:
        return bool(self._mention.search(plain))

    def is_spoken_to(self, plain: str) -> bool:
        """By a mention or by name, rather than spoken of."""
        if self.is_for_another(plain):
            return False
        return bool(self._vocative.search(plain)) or self.is_mentioned(self._reference.sub("", plain))

    def is_labelled(self, plain: str) -> bool:
        """ "Owner: …" may address the owner, or only say who that is."""
        return bool(self._label.match(plain))

    def is_for_another(self, plain: str) -> bool:
        return bool(_TO_ANOTHER.match(plain)) and not self._opening.match(plain)

    def without_address(self, plain: str) -> str:
        return self._opening.sub("", plain)

    def wants_a_person(self, plain: str) -> bool:
        earnest = in_earnest(plain)
        if not (self._wanted.search(earnest) or _ANYONE.search(earnest)) or _DESCRIBES.search(plain):
            return False
        return not _SOFTWARE.search(plain) or bool(_SENDER_WAITS.search(plain)) or "human" in plain or "person" in plain


@lru_cache(maxsize=8)
def callers(names: frozenset[str]) -> Callers:
    """Takes names in lower case."""
    return Callers(names)
