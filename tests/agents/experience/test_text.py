from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

from bmdp_agents.experience.text import CHECKSUM_COLUMNS, TOKEN, WORD_COLUMNS, hashed


def drawn(place, me, floor, side):
    cells = [me if cell == place else floor for cell in range(side * side)]
    return "\n".join("".join(cells[start : start + side]) for start in range(0, len(cells), side))


def n_distinct(rows):
    return len({row.tobytes() for row in rows})


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("aA \t\n.#é中\0\ud800", max_size=8), min_size=2, max_size=20, unique=True))
def test_different_texts_get_different_rows(texts):
    assert n_distinct(hashed(texts)) == len(texts)


@pytest.mark.parametrize(
    "texts",
    [
        [drawn(place, "@", ".", 12) for place in range(144)],
        [drawn(place, "🐱", "🌲", 5) for place in range(25)],
        [drawn(place, "x", " ", 4) for place in range(16)],
        ["." * place + "@" + "." * (19 - place) for place in range(20)],
        [
            "First " + " and then ".join(order) + " and then home"
            for order in permutations(["ab", "cd", "ef", "gh"])
        ],
    ],
    ids=["symbols", "emoji", "spaces", "corridor", "list"],
)
def test_layout_and_order_show_without_the_checksum(texts):
    assert n_distinct(hashed(texts)[:, :-CHECKSUM_COLUMNS]) >= 0.9 * len(texts)


def test_a_map_has_the_same_columns_after_any_message():
    maps, messages = (
        [drawn(place, "@", ".", 4) for place in (5, 10)],
        ["It rains.\n", "A dog barks at you!\n"],
    )
    rows = hashed([message + each for message, each in product(messages, maps)])[:, :-CHECKSUM_COLUMNS]
    first, second = rows[0] ^ rows[1], rows[2] ^ rows[3]
    assert first.sum() >= 4 and (first & second).sum() >= 4


def test_a_line_changes_the_same_columns_whatever_the_other_lines_show():
    rows = hashed([f"{drawn(place, '@', '.', 4)}\n({move})" for place in (5, 10) for move in ("Up", "Down")])
    assert np.array_equal(
        rows[0, -CHECKSUM_COLUMNS:] ^ rows[1, -CHECKSUM_COLUMNS:], (rows[2] ^ rows[3])[-CHECKSUM_COLUMNS:]
    )


@pytest.mark.parametrize("word", ["图书馆", "としょかん", "ห้องสมุด", "도서관"])
def test_a_word_of_a_script_with_no_spaces_shows_among_any_neighbours(word):
    alone, inside = hashed([word, f"前{word}後"])[:, :-CHECKSUM_COLUMNS]
    assert alone.sum() >= 5 and (inside >= alone).all()


def test_a_word_keeps_its_vowel_signs():
    assert TOKEN.findall("पुस्तकालय। Déjà") == ["पुस्तकालय", "।", " ", "Déjà"]


def test_prose_is_hashed_as_scikit_learn_does():
    texts = ["You enter the Kitchen, at last. A dog barks!", "Room 12."]
    options = {"token_pattern": r"\w+|[^\w\s]", "binary": True, "norm": None, "n_features": WORD_COLUMNS}
    halves = [HashingVectorizer(ngram_range=(n, n), **options).transform(texts).toarray() for n in (1, 2)]
    assert np.array_equal(hashed(texts)[:, :-CHECKSUM_COLUMNS], np.hstack(halves))
