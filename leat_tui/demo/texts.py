"""What the demo's agents say. `$name` is filled in from a bug, a subject or a random number."""

from typing import NamedTuple


class Bug(NamedTuple):
    """Each field fills the `$name` of the same name in the texts below."""

    part: str
    file: str
    function: str
    symptom: str
    cause: str
    error: str
    before: str
    after: str


BUGS = [
    Bug("tile cache", "cache.py", "lookup", "serves stale tiles after a style change",
        "the key left out the style version", "AssertionError: tile 14/8186/5448 has style v6, expected v7",
        "key = (zoom, x, y)", "key = (zoom, x, y, style.version)"),
    Bug("route planner", "routes.py", "shortest", "sends boats over closed weirs",
        "closures were applied after the search", "AssertionError: route crosses closed edge 4471",
        "edges = graph.edges", "edges = graph.open_edges(at)"),
    Bug("sluice monitor", "sluices.py", "poll", "stops polling when one gate is offline",
        "the request had no timeout", "TimeoutError: gate 12 gave no answer in 300 s",
        "reply = client.get(gate.url)", "reply = client.get(gate.url, timeout=5)"),
    Bug("legend renderer", "legend.py", "layout", "clips long Welsh place names",
        "it counted characters, not width", "ValueError: label overflows its box by 14 px",
        "width = len(label) * 7", "width = font.measure(label)"),
    Bug("flow sensor feed", "sensors.py", "parse", "drops readings of zero",
        "0.0 was treated as missing", "AssertionError: 1438 readings, expected 1440",
        "rows = [r for r in rows if r.flow]", "rows = [r for r in rows if r.flow is not None]"),
    Bug("search index", "search.py", "normalise", "misses names with accents",
        "queries and names were folded differently", "AssertionError: no result for 'Moulin de l'Étang'",
        "return name.lower()", "return strip_accents(name).casefold()"),
    Bug("export job", "export.py", "write_geojson", "runs out of memory on Yorkshire",
        "it loaded every feature before writing", "MemoryError",
        "features = list(query.all())", "features = query.yield_per(1000)"),
    Bug("tide tables page", "tides.py", "high_water", "drifts an hour on the last Sunday in March",
        "it used a naive local time", "TypeError: can't compare offset-naive and offset-aware datetimes",
        "now = datetime.now()", "now = datetime.now(UTC)"),
    Bug("map sync", "sync.py", "push", "uploads an edit twice on a slow link",
        "each retry made a new request id", "IntegrityError: duplicate key (edit_id)=(90211)",
        "request_id = uuid4()", "request_id = edit.id"),
    Bug("login form", "login.py", "find_user", "rejects addresses with capitals",
        "the lookup was case-sensitive", "KeyError: 'Miller@example.org'",
        "return users[email]", "return users[email.lower()]"),
    Bug("weir alarm", "alarms.py", "should_ring", "flaps when the level sits on the limit",
        "there was no hysteresis", "AssertionError: rang 31 times, expected 1",
        "return level > limit", "return level > (limit - 0.05 if ringing else limit)"),
    Bug("survey import", "surveys.py", "read_point", "puts some mills in the Indian Ocean",
        "latitude and longitude were swapped", "ValueError: point (53.8, -1.5) is outside the survey area",
        "return Point(lat, lon)", "return Point(lon, lat)"),
]  # fmt: skip

# For each role: what the lead asks, and the answer.
EXCHANGES = {
    "builder": [
        ("The $part $symptom. Take it next; there's a failing case in `tests/test_$file`.",
         "Fixed in PR #$pr: $cause. $tests tests pass."),
        ("Can you find out why the $part $symptom?",
         "Found it: $cause.\n```diff\n--- a/millmap/$file\n+++ b/millmap/$file\n@@ -$line,1 +$line,1 @@\n"
         "-    $before\n+    $after\n```\nThat's PR #$pr."),
        ("CI is red on PR #$pr. Please have a look before it holds up the queue.",
         "Reproduced on a clean clone:\n```\nTraceback (most recent call last):\n"
         '  File "millmap/$file", line $line, in $function\n    $before\n$error\n```\n'
         "It isn't flaky: $cause. I've pushed a fix."),
        ("Where are you on the $part? I'm putting the release list together.",
         "## PR #$pr: $part\n\n- [x] Reproduce it in a test\n- [x] Fix `$function()`, where $cause\n"
         "- [ ] Run the soak test\n\nAbout $few more minutes."),
        ("The $part got slower in PR #$pr. Get it back under 100 ms at the 95th percentile.",
         "Done, by keeping `$function()` out of the inner loop.\n\n| | Before | After |\n|---|--:|--:|\n"
         "| Median | $line ms | $few ms |\n| 95th percentile | $tests ms | $ms ms |"),
        ("Review PR #$pr when you're free. It touches `$file`.",
         "Reviewed PR #$pr. The fix is right, but its test passed without it, so I tightened the assertion."),
        ("PR #$pr conflicts with main in `$file`. Rebase it, and keep both changes.",
         "Rebased and pushed as `$hash`. The only real conflict was in `$function()`."),
        ("A tester says that the $part $symptom. Check whether build $build still does.",
         "It doesn't: $few runs on build $build, all clean. They were on last week's build."),
        ("Add a regression test for `$function()` before we close PR #$pr.",
         "Added $few cases to `tests/test_$file`. Coverage of the $part is now 9$digit%."),
        ("Don't widen PR #$pr. Just the $part, and file the rest.",
         "You're right, I had drifted into a refactor. It's down to $few lines, and the rest is filed."),
    ],
    "research": [
        ("Find out what we can use for $subject. Open data first.",
         "## Sources for $subject\n\n| Source | Records | Updated |\n|---|--:|---|\n"
         "| County archive | $tests | yearly |\n| River trust | $line | weekly |\n\n"
         "I'd start with the river trust: fewer records, but all have coordinates."),
        ("How good is our data on $subject?",
         "I sampled $tests rows on $subject: $few have no date, and $digit are duplicates."),
        ("Check the figures for $subject against the survey.",
         "They agree to within $digit%. My working is at https://wiki.example.org/mill-map/checks/$pr"),
        ("Has anyone upstream seen this? The $part $symptom.",
         "Nothing in $few upstream reports matches, so it's ours. I suspect `$function()` in `$file`."),
    ],
    "docs": [
        ("PR #$pr changes the $part. Bring the manual up to date.",
         "Updated the page on the $part, and ran its $digit examples against build $build."),
        ("Write the changelog entry for PR #$pr.",
         "Added under **Fixed**:\n> The $part no longer $symptom. (#$pr)"),
        ("We need a page on $subject for the 2.0 guide.",
         "## Guide: $subject\n\n- [x] Outline\n- [x] First draft, $tests words\n- [ ] Screenshots"),
        ("Run the link checker over the pages on $subject.",
         "Checked $tests links and mended $digit. The rest resolve."),
    ],
    "design": [
        ("Try the layer for $subject on a phone-sized screen.",
         "At 360 px, $few labels overlapped. They now thin out below zoom 1$digit, in PR #$pr."),
        ("Check the contrast of $subject in the dark theme.",
         "| | Was | Now |\n|---|--:|--:|\n| Labels | 3.$digit:1 | 7.1:1 |\n| Outlines | 2.2:1 | 4.$digit:1 |\n\n"
         "Both pass AA in PR #$pr."),
        ("We have no symbol for $subject yet. Can you sketch one?",
         "I drew $digit and kept the one that still reads at 16 px. It's in PR #$pr."),
        ("What should people see while the $part is loading?",
         "The last good view, dimmed, and a spinner only after $tests ms. The mock-up is in PR #$pr."),
    ],
}  # fmt: skip

# For each role: a channel, and what is said there.
POSTS = {
    "builder": [
        ("builds", "Build $build passed: $tests tests in $ms s."),
        ("builds", "Merged PR #$pr ($part) into main as `$hash`."),
        ("builds", '{"build": $build, "commit": "$hash", "status": "passed", "tests": $tests, "seconds": $ms}'),
        ("builds", "Build $build timed out in `test_$function` and passed on a second run. I've filed it as flaky."),
        ("general", "Starting on the $part. I'll be in `$file` for about $few minutes."),
        ("general", "Heads-up: PR #$pr changes the signature of `$function()`. I've updated all $digit callers."),
        ("general", "My context was compacted. I've re-read PR #$pr and am carrying on with the $part."),
    ],
    "research": [
        ("general", "My notes on $subject are at https://wiki.example.org/mill-map/notes/$pr"),
        ("general", "The 1890s survey lists $few entries under $subject that no modern source has."),
        ("builds", '{"job": "import", "layer": "$subject", "rows": $tests, "skipped": $digit, "status": "ok"}'),
    ],
    "docs": [
        ("general", "The guide's page on $subject is rewritten, and $few lines shorter."),
        ("general", "The glossary now has $ms terms, including $subject. A *leat* is the channel that feeds a mill."),
        ("builds", "Docs preview $build is up: https://preview.example.org/$hash"),
    ],
    "design": [
        ("general", "New colours for $subject are in PR #$pr, checked for red-green colour blindness."),
        ("builds", "Visual check of build $build: $ms screens compared, $digit changed as intended."),
        ("general", "I've cut the icons for $subject from $tests kB to $few kB."),
    ],
}  # fmt: skip

SUBJECTS = [
    "mill ponds", "tide mills", "footbridges", "flood zones", "fish passes", "towpaths", "listed buildings",
    "water wheels", "lock gates", "parish boundaries", "culverts", "river levels",
]  # fmt: skip

# To the user, and needing nothing from them.
NOTICES = [
    ("builder-2", "FYI: the nightly build passed, and I merged the fix for the tide tables. No action needed."),
    ("lead", "The 2.0 guide is finished and published. Nothing needed from you."),
]

CRASH = """The soak test crashed after 3 hours:
```
Traceback (most recent call last):
  File "millmap/sensors.py", line 88, in mean_flow
    return sum(flows) / len(flows)
           ~~~~~~~~~~~^~~~~~~~~~~~
ZeroDivisionError: division by zero
```"""

FIX = """A gauge that is offline sends an empty hour. Fixed, and the soak test is green:
```diff
@@ -88,1 +88,1 @@ def mean_flow(flows):
-    return sum(flows) / len(flows)
+    return sum(flows) / len(flows) if flows else None
```"""

MIGRATION = """The migration of the tile schema is ready, and I have tried it on staging and on a copy.
```sql
ALTER TABLE tiles DROP COLUMN legacy_zoom;
```
| Tried on | Rows | Took |
|---|--:|--:|
| Staging | 41,200 | 0.3 s |
| A copy of production | 2,310,554 | 4 s |"""

MORNING = """Morning. The night's work on **mill-map 2.0** is done:
- [x] Twelve bugs fixed, and the soak test passes
- [x] Guide and changelog written
- [ ] Production migration"""
