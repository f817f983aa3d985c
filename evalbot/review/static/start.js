// Wires up the masthead, and opens the page at its address.

byId("judge").addEventListener("change", ({ target }) => {
  const judge = target.value;
  target.blur();
  leave(async () => {
    // If this fails, the page stays with the judge that it has.
    await call("overview", { judge });
    state.judge = judge;
    await openTab();
  });
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const words = byId("words").value.trim();
  byId("words").blur();
  if (!words) return;
  leave(() => {
    state.words = words;
    return openTab("found");
  });
});

byId("words").addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") target.blur();
});

// This also fires when the address of a restarted server differs from this one only in its token.
addEventListener("popstate", () => {
  if (location.hash) redraw("alerts");
  const place = readAddress();
  leave(() => openAt(place));
});

openAt(readAddress()).catch((error) => announce(error.message));
