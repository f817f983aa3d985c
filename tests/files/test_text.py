import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evalbot.core.errors import InputError
from evalbot.files.text import decode, refuse_conflict_markers
from tests.files.samples import rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_encoding_gives_the_same_text(encoding):
    assert decode("señor “5 €”\r\n".encode(encoding), "a.md") == "señor “5 €”\n"


@given(st.text())
@example("Ã©")
@example("# coding: cp1252\nñ")
@example("\x01\x02¿¿¿╬╬" * 2000)
def test_valid_utf8_always_reads_as_utf8(text):
    assert decode(text.encode(), "a.md") == text.removeprefix("\ufeff").replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\x81\x8d\xff", "not text"), (b"version https://git-lfs.github.com/spec/v1\noid x\n", "Git LFS")],
)
def test_what_is_not_the_text_is_named(data, cause):
    with pytest.raises(InputError, match=f"a.md: .*{cause}"):
        decode(data, "a.md")


def test_conflict_markers_are_a_separate_check():
    text = decode(b"Title\n=======\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "a.md")
    refuse_conflict_markers("Title\n=======\n", "a.md")
    with pytest.raises(InputError, match=r"a\.md:3: .*merge-conflict"):
        refuse_conflict_markers(text, "a.md")


@pytest.mark.parametrize("word", ["café", "It’s", "München", "中文", "שלום", "😀", "£5", "привет"])
@pytest.mark.parametrize("padding", [0, 2_000_000])
@pytest.mark.parametrize("stray_first", [True, False])
def test_utf8_with_a_stray_byte_is_refused(word, padding, stray_first):
    lines = [f"1,{word}\n".encode(), b"2,%b\n" % (b"x" * padding), b"3,it\x92s\n"]
    with pytest.raises(InputError, match="UTF-8"):
        rows(b"id,input\n" + b"".join(lines[:: -1 if stray_first else 1]), "t.csv")


def test_the_line_that_would_be_misread_is_named():
    with pytest.raises(InputError, match=r"a\.md:3: The file is neither"):
        decode(b"it\x92s\n\n" + "café".encode(), "a.md")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Привет, где мой заказ?"),
        ("cp1253", "Καλημέρα"),
        ("cp1255", "איפה ההזמנה שלי"),
        ("shift_jis", "こんにちは、注文はどこですか"),
        ("gbk", "你好，我的订单在哪里"),
        ("euc_kr", "주문은 어디에 있나요"),
        ("mac_roman", "It’s late"),
        ("mac_roman", "A café"),
        ("cp1250", "Gdzie jest moja przesyłka?"),
    ],
)
def test_another_code_page_is_refused_and_not_garbled(encoding, text):
    with pytest.raises(InputError, match="as UTF-8"):
        decode(text.encode(encoding), "a.md")


@pytest.mark.parametrize(
    "text",
    [
        "„Das macht Spaß“",
        "« L’été\xa0» café…”",
        "IRMÃ E AÇÃO",
        "5 m² ±3°",
        "nãããããão",
        "„þýðing“",
        "na hÉireann",
        "¿Qué?",
    ],
)
def test_windows_1252_opens_even_where_part_of_it_is_valid_utf8(text):
    assert decode(text.encode("cp1252"), "a.md") == text
