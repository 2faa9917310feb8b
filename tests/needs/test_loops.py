from tests.desk.test_loops import circle, found
from tests.needs.test_courtesy import COURTESIES


def test_thirty_acknowledgements_in_ten_wordings_are_a_loop(night):
    circle(night, "ab", [text for text in COURTESIES[:10] for _ in "ab"] + COURTESIES[:10])
    assert found(night) == [["a", "b"]]


def test_polite_work_in_quick_rounds_is_no_loop(night):
    circle(night, "ab", [f"{COURTESIES[n % 10]} Step {n} is merged." for n in range(30)])
    assert found(night) == []
