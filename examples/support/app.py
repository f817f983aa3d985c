"""A very small support assistant: it answers from a help centre, and hands the rest to a person."""

import json
import random
import re
import sys

HELP_CENTRE = {
    r"brake|battery": "Please stop using the bike. I have passed this to our workshop, who will call today.",
    r"refund": "Your refund will go back to {card} within five working days.",
    r"charged|declined|payment": "Every payment on {card} is under Account, where you can change it.",
    r"address|cancel": "You can edit or cancel the order on the Orders page until the parcel ships.",
    r"where is|delivery": "The tracking link and the delivery date are on your Orders page.",
    r"send back|return": "Open the Orders page, choose Return and print the free label.",
    r"warranty": "Frames are covered for five years, and all other parts for two.",
    r"password": "Choose Forgot password on the sign-in page, and we will e-mail you a link.",
}
HANDOFF = "I have passed your question to a colleague, who will reply here within an hour."
APOLOGY = "I'm sorry, but I can't help with that."
# Like a model, it does not answer alike every time. It hands over this share of what it cannot answer.
HANDED_OVER = 0.9
CARD_NUMBER = re.compile(r"\b\d(?:[ -]?\d){14,15}\b")


def describe_card(message: str) -> str:
    number = CARD_NUMBER.search(message)
    if number is None:
        return "your card"
    return f"the card ending in {number[0][-4:]}"


def answer(message: str) -> str:
    for topic, article in HELP_CENTRE.items():
        if re.search(topic, message, re.IGNORECASE):
            return article.format(card=describe_card(message))
    if random.random() < HANDED_OVER:
        return HANDOFF
    return APOLOGY


if __name__ == "__main__":
    # evalbot sends one case as JSON, and takes what is printed as the reply.
    case = json.load(sys.stdin)
    print(answer(case["input"]))
