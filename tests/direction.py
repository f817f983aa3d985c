"""Tells which way a browser lays text out."""

# Laid out from right to left, its `!` is at the far left.
ARABIC = "دردشة (2)!"


def left_edge(element, character):
    """Where on the screen a character of an element's text is drawn."""
    script = """(element, character) => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (!texts.nextNode().data.includes(character));
        const range = new Range();
        range.setStart(texts.currentNode, texts.currentNode.data.indexOf(character));
        range.setEnd(texts.currentNode, range.startOffset + 1);
        return range.getBoundingClientRect().left;
    }"""
    return element.evaluate(script, character)
