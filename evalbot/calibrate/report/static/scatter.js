// The side of the plot in the SVG's units. Only the chosen run is drawn: there may be dozens.
const SIDE = 300;

function plot(figure) {
  const runs = JSON.parse(figure.querySelector("script").textContent);
  const select = figure.querySelector("select");
  const status = figure.querySelector("[role=status]");

  function dot({ query, reference, judge, moved }) {
    const circle = document.createElementNS(figure.querySelector("svg").namespaceURI, "circle");
    // The isolates keep a right-to-left query from reordering the figures.
    const words = `\u2068${query}\u2069: reference ${reference}, judge ${judge}`;
    const place = { cx: reference * SIDE, cy: (1 - judge) * SIDE, r: 4.5 };
    const attributes = { ...place, class: `dot series-${moved ? 2 : 1}`, tabindex: 0, "aria-label": words };
    for (const [name, value] of Object.entries(attributes)) circle.setAttribute(name, value);
    for (const event of ["pointerenter", "focus"]) circle.addEventListener(event, () => (status.textContent = words));
    return circle;
  }

  function draw() {
    figure.querySelector("g").replaceChildren(...runs[select.selectedIndex].map(dot));
    figure.querySelectorAll(".run").forEach((run, index) => (run.hidden = index !== select.selectedIndex));
    status.textContent = "Point at a dot for its query.";
  }

  select.addEventListener("change", draw);
  draw();
}

document.querySelectorAll(".scatter").forEach(plot);
