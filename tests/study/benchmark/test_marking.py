import pytest

from talkbooth.study.benchmark.running import marking


@pytest.mark.parametrize(
    ("language", "said", "heard"),
    [
        ("en", "mister john was ill disposed", "Mr. John was ill-disposed."),
        ("en", "it has not come on the twenty first", "It hasn’t come on the 21st!"),
        ("en", "one thousand two hundred or two point five percent", "1,200 or 2.5%"),
        ("de", "Zweiundzwanzig Äpfel", "22 äpfel."),
        ("zh", "我有二十个", "我有20个。"),
        ("haw", "helu 7", "Helu 7."),
    ],
)
def test_spelling_that_cannot_be_heard_is_no_word_error(language, said, heard):
    assert marking.transcription(heard, said, language).word_errors == 0


@pytest.mark.parametrize(
    ("heard", "errors", "score"),
    [
        ("ten of cubs", 1, 2 / 3),
        ("", 3, 0),
        ("a b c d e", 5, 0),
        ("10 clubs", 1, 2 / 3),
        ("1.2.3 of clubs", 3, 0),
    ],
)
def test_word_errors_are_counted_and_a_score_is_never_negative(heard, errors, score):
    mark = marking.transcription(heard, "ten of clubs", "en")
    assert (mark.word_errors, mark.words, mark.score) == (errors, 3, pytest.approx(score))


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Iced coffee.", "iced coffee"),
        ("They want an **iced coffee**!", "iced coffee"),
        ("It is coffee", "coffee"),
        ("Either coffee or tea", None),
        ("A steak", None),
        ("-1", "-1"),
        ("1.", "1"),
        ("c++", "C++"),
    ],
)
def test_a_reply_gives_the_one_label_that_it_names(reply, label):
    labels = ["coffee", "iced coffee", "tea", "-1", "1", "C", "C++"]
    assert marking.classification(reply, "coffee", labels) == marking.Mark(label == "coffee", label)


@pytest.mark.parametrize(
    ("reply", "right", "match", "f1"),
    [
        ("A spider has eight legs.", "8", 1, 0.4),
        ("Eighteen", "8", 0, 0),
        ("The Hague", "Amsterdam | Hague", 1, 1),
        ("New Delhi", "New York", 0, 0.5),
        ("A", "a", 1, 1),
    ],
)
def test_an_answer_matches_by_whole_words(reply, right, match, f1):
    assert marking.answer(reply, right, "en") == marking.Mark(match, f1=pytest.approx(f1))
