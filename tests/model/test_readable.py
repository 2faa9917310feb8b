import json

from leat_tui.model.record import readable


def test_each_value_of_a_body_reads_as_its_compact_json():
    values = [0, -7, 10**30, 1.0, 1e300, -0.0, 0.1, True, False, None, [], {}, [1, "é", None], {"a": {"b": 2.5}}]
    for value in values:
        assert readable({"k": value}) == "k: " + json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert readable({"k": ["\ud800"]}) == 'k: ["\ufffd"]'
