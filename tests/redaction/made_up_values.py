"""Random secrets and personal data, and sentences to hide them in. No value belongs to anyone."""

import base64
import json
import string

from stdnum import iban, luhn

ALPHANUMERIC = string.ascii_letters + string.digits
URL_SAFE = ALPHANUMERIC + "-_"
HEX = "0123456789abcdef"
SETTINGS = [
    "{}",
    "You can use {} for that.",
    "It is {}.",
    "First line\n{}\nThird line",
    "(see {}), thanks",
    "值是{}谢谢",
    "value={}&page=2",
    "**{}**",
    "'{}', 12/27",
]


def drawn(random, characters, count):
    return "".join(random.choices(characters, k=count))


def email(random):
    name = random.choice(["ada", "j.o'neil", "zoë", "m_ross+shop", "x"]) + drawn(random, string.digits, 2)
    return f"{name}@{random.choice(['mail.test', 'uni.ac.uk', 'Corp-Mail.EXAMPLE', 'bücher.example'])}"


def card(random):
    prefix, length = random.choice([("4", 16), ("4", 13), ("53", 16), ("2221", 16), ("37", 15), ("6011", 16)])
    digits = prefix + drawn(random, string.digits, length - len(prefix) - 1)
    digits += luhn.calc_check_digit(digits)
    groups = [digits[:4], digits[4:10], digits[10:]] if length == 15 else in_fours(digits)
    return random.choice(["", " ", "-"]).join(groups)


def account(random):
    country, letters, digits = random.choice([("DE", 0, 18), ("GB", 4, 14), ("NL", 4, 10), ("FR", 0, 23)])
    body = drawn(random, string.ascii_uppercase, letters) + drawn(random, string.digits, digits)
    number = country + iban.calc_check_digits(f"{country}00{body}") + body
    return random.choice(["", " "]).join(in_fours(number))


def key(random):
    prefix, characters, length = random.choice(
        [
            ("sk-", ALPHANUMERIC, 48),
            ("sk-proj-", URL_SAFE, 120),
            ("sk-ant-api03-", URL_SAFE, 95),
            ("sk_live_", ALPHANUMERIC, 24),
            ("AKIA", string.ascii_uppercase + "234567", 16),
            ("AIza", URL_SAFE, 35),
            ("ghp_", ALPHANUMERIC, 36),
            ("glpat-", URL_SAFE, 20),
            ("hf_", string.ascii_letters, 34),
            ("dapi", HEX, 32),
            (
                f"xoxb-{drawn(random, string.digits, 12)}-{drawn(random, string.digits, 13)}-",
                ALPHANUMERIC,
                24,
            ),
            (f"{web_token_part({'alg': 'HS256'})}.{web_token_part({'sub': random.random()})}.", URL_SAFE, 43),
        ]
    )
    return prefix + drawn(random, characters, length)


def web_token_part(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


def in_fours(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]


def hidden(random, value):
    """The value in a sentence, which is JSON text inside JSON text up to two levels deep."""
    text = random.choice(SETTINGS).format(value)
    for _ in range(random.randrange(3)):
        text = json.dumps({"note": text})
    return text


def unnested(text):
    while text.startswith('{"note"'):
        text = json.loads(text)["note"]
    return text


MAKERS = {"email": email, "card": card, "iban": account, "secret": key}
