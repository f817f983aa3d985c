"""What is replaced, what takes its place, and what is left alone."""

import json
import re
from random import Random

import pytest
from stdnum import iban, luhn

from evalbot.redaction.redactor import Redactor
from tests.redaction.made_up_values import MAKERS, hidden, unnested

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7x9+Qm/4dK2aZ"


def redacted(value, field="text", **settings):
    return Redactor(**settings).redact({field: value}).fields[field]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to Ada.L@mail.test.", "Write to person1@example.com."),
        ("https://x.test/?to=ada%40mail.test&n=1", "https://x.test/?to=person1@example.com&n=1"),
        ("4111 1111 1111 1111 12/27", "4000 0000 0000 0010 12/27"),
        ("Amex 3782 822463 10005.", "Amex 3700 000000 00010."),
        ("My card is 4111-1111-1111-1112", "My card is 4000-0000-0000-0010"),
        ("GB82 WEST 1234 5698 7654 32 is mine", "GB49 XXXX 0000 0000 0000 01 is mine"),
        ("It is 536-22-8726.", "It is 000-00-0001."),
        ("SSN: 536228726", "SSN: 000000001"),
        ("(415) 867-5309 x12", "(202) 555-0101 x12"),
        ("+1 415 867 5309", "+1 202 555 0101"),
        ("+44 (0)20 7946 0958", "+44 (0)20 2555 0101"),
        ("Try 020 7946 0958, from 9:00", "Try 020 2555 0101, from 9:00"),
        ("Call me on 4158675309", "Call me on 2025550101"),
        ("+1\u202f415\u2011867\u20115309", "+1 202-555-0101"),
        ("4111\u20131111\u20131111\u20131111", "4000-0000-0000-0010"),
        ("It is 536\u201122\u20118726.", "It is 000-00-0001."),
        ("curl -s -u admin:hunter22 https://x.test", "curl -s -u admin:10000001 https://x.test"),
        ("mysql --password 'hunter22' shop", "mysql --password '10000001' shop"),
        ("deploy --api-key q8Zk-2Lm9", "deploy --api-key 100000001"),
        ("Authorization: Bearer a8f3k29dk3m1x7", "Authorization: Bearer 10000000000001"),
        ("-H 'Authorization: Basic dXNlcjpwYXNz'", "-H 'Authorization: Basic 100000000001'"),
        ("postgres://app:s3cr@t!@db.test:5432/shop", "postgres://app:1000001@db.test:5432/shop"),
        ("Cookie: sid=abc123def; theme=dark", "Cookie: sid=100000001; theme=1002"),
        ("My password is Tr0ub4dor.", "My password is 100000001."),
        ("DB_PASSWORD=hunter22 ./run", "DB_PASSWORD=10000001 ./run"),
        ('{"api_key": "abcd", "password": 123456}', '{"api_key": "1001", "password": 100002}'),
        ("{'client_secret': 'q8Zk-2Lm'}", "{'client_secret': '10000001'}"),
        ("Use AKIA" + "Q7RT2WXY4ZB6CD3F.", "Use AKIA" + "0000000000000001."),
        ('{"reply": "Your card:\\n4111111111111111"}', '{"reply": "Your card:\\n4000000000000010"}'),
    ],
)
def test_a_value_becomes_a_made_up_one_of_the_same_shape(text, expected):
    assert redacted(text) == expected
    assert redacted(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-05-15 10:30:00, or 05.06.2024 14:00, or 15/05/2024.",
        "It costs $1,234,567.89, or 1 234 567,89 EUR, up by +1500000.",
        "Order 4111111111111111 and order #415-867-5309, invoice no. 536-22-8726.",
        "Tracking number 9400 1000 0000 0000 0000 00, ISBN 978-0-306-40615-7.",
        "The id 550e8400-e29b-41d4-a716-446655440000 ran at 1718031234567 on 192.168.100.200.",
        "pi is 3.4111111111111111, at +33.1234567, -122.4194155",
        "Pay with credit_card_4421486 or call_8675309123.",
        "See logo@2x.png, react@18.2.0 and git@host.test:shop/app.git.",
        "This phone costs 1000-1500, and mobile sales (2019\u20132023) rose.",
        "Pass --password followed by it, or --token $TOKEN, or --page-token CiAKGjBpNDd2.",
        "curl -u user:password x.test | docker run -u 1000:1000 app",
        "pip install sk-learn-for-absolute-beginners",
        "Password: choose a long one. The token is invalid. The secret is patience.",
        'password = input("Password: ")\napi_key = os.environ["API_KEY"]\ntoken = next_token',
        "Authorization: Bearer YOUR_API_KEY, or Bearer ${TOKEN}",
        '{"authorization": "approved", "token": "Hello", "next_page_token": "CiAKGjBpNDd2"}',
    ],
)
def test_dates_prices_ids_and_words_are_left_alone(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"headers": {"X-Api-Key": "abc"}}, {"headers": {"X-Api-Key": "101"}}),
        ({"cookies": {"sid": "a8f3k29dk3"}}, {"cookies": {"sid": "1000000001"}}),
        ({"h": [["authorization", "Bearer abc"]]}, {"h": [["authorization", "Bearer 101"]]}),
        (
            {"key": "http.request.header.cookie", "value": {"stringValue": "a=bcd"}},
            {"key": "http.request.header.cookie", "value": {"stringValue": "a=101"}},
        ),
        ({"card": 4111111111111111, "order_id": 4111111111111103}, {"card": 4000000000000010}),
        ({"phoneNumber": "8675309123"}, {"phoneNumber": "2025550101"}),
        ({"phone": 8675309123.0, "total": 8675309124.0}, {"phone": 2025550101.0}),
        (
            {"phone": "8675309123.0", "card": "4111111111111111.0"},
            {"phone": "2025550101.0", "card": "4000000000000010.0"},
        ),
        ({"by": {"ada@mail.test": 1}}, {"by": {"person1@example.com": 1}}),
        ({"properties": {"password": {"type": "string"}}, "required": ["password", "user_name"]}, {}),
    ],
)
def test_a_fields_name_gives_its_value_away(fields, expected):
    assert Redactor().redact(fields).fields == fields | expected


@pytest.mark.parametrize("closing", ["\n-----END PRIVATE KEY-----", ""])
def test_a_private_key_is_replaced_even_if_it_is_cut_off(closing):
    opening = "-----BEGIN PRIVATE" + " KEY-----\n"
    text = json.dumps({"pem": f"{opening}{KEY_LINE}\n{KEY_LINE[::-1]}{closing}"})
    assert json.loads(redacted(text))["pem"] == opening + "1".zfill(64) + closing


def test_equal_values_stay_equal_and_different_ones_different():
    fields = {
        "input": "I am bo@mail.test, not ada@mail.test. Is it x9!kq2Lp? My card is 5555 5555 5555 4444.",
        "call": {"to": "ADA@mail.test", "card": "5555555555554444", "password": "x9!kq2Lp"},
    }
    result = Redactor().redact(fields)
    assert result.fields == {
        "input": "I am person1@example.com, not person2@example.com. Is it 10000001? "
        "My card is 5500 0000 0000 0012.",
        "call": {"to": "person2@example.com", "card": "5500000000000012", "password": "10000001"},
    }
    assert result.replaced == {"email": 2, "secret": 1, "card": 1}


def test_a_kept_kind_and_a_value_that_a_rule_spells_out_stay():
    text = "help@shop.test, ada@mail.test, person1@example.com, 415-867-5309"
    rules = [r"\bhelp@shop\.test\b", "Never write to person1@example.com."]
    expected = "help@shop.test, person2@example.com, person1@example.com, 415-867-5309"
    assert redacted(text, keep=["phone"], spelled_out=rules) == expected


def test_only_an_id_that_is_personal_data_becomes_a_hash():
    redactor = Redactor()
    hashes = {redactor.safe_id(id) for id in ("ada@mail.test/1", "ada@mail.test/2", "+14158675309")}
    assert len(hashes) == 3
    assert all(re.fullmatch("hash-[0-9a-f]{16}", id) and redactor.safe_id(id) == id for id in hashes)
    assert redactor.safe_id("conv-2024-000123") == "conv-2024-000123"


def test_a_mask_names_the_kind():
    assert Redactor().mask("ada@mail.test paid with 4111111111111111.") == (
        "[e-mail address] paid with [card number]."
    )


@pytest.mark.parametrize("kind", MAKERS)
def test_generated_values_are_replaced_wherever_they_stand(kind):
    random = Random(kind)
    for _ in range(300):
        value = MAKERS[kind](random)
        text = hidden(random, value)
        result = Redactor().redact({"text": text})
        assert result.replaced == {kind: 1}, text
        assert value[-8:] not in unnested(result.fields["text"]), text


def test_redaction_is_the_same_for_any_real_values_and_changes_nothing_the_second_time():
    random = Random(1)
    redactor = Redactor()
    for _ in range(100):
        fields = {name: hidden(random, random.choice([*MAKERS.values()])(random)) for name in "dcbae"}
        once = redactor.redact(fields).fields
        twice = redactor.redact(once)
        assert (twice.fields, twice.replaced) == (once, {})
        reordered = dict(reversed(once.items()))
        assert redactor.content_digest(reordered) == redactor.content_digest(fields)


def test_made_up_cards_and_ibans_check_out():
    random = Random(2)
    for _ in range(50):
        assert luhn.is_valid(re.sub(r"\D", "", redacted(MAKERS["card"](random))))
        assert iban.is_valid(redacted(MAKERS["iban"](random)), check_country=False)
