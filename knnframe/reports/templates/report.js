// Draws each chart of the report, refitted to its column so that text stays legible on a phone.
const AXIS_ROOM = 64;
const LEGEND_ROOM = 130;
const LETTER_WIDTH = 5;

function refit(view, room) {
  const panels = view.concat || view.hconcat || view.vconcat || [];
  panels.forEach((panel) => refit(panel, room));
  if (view.concat && panels[0].width) {
    const across = Math.floor(room / (panels[0].width + AXIS_ROOM));
    view.columns = Math.max(1, Math.min(view.columns || panels.length, across));
  }
  if (view.width + AXIS_ROOM > room) {
    const shrink = (room - AXIS_ROOM) / view.width;
    view.width *= shrink;
    if (view.height > 240) view.height *= shrink;
  }
  if (view.title && view.title.subtitle) {
    const line = new RegExp(`\\S.{0,${Math.floor((room - AXIS_ROOM) / LETTER_WIDTH)}}(?=\\s|$)|\\S+`, "g");
    view.title.subtitle = [].concat(view.title.subtitle).flatMap((text) => text.match(line) || []);
  }
}

for (const holder of document.querySelectorAll(".chart")) {
  const spec = JSON.parse(holder.querySelector("script").textContent);
  const room = holder.clientWidth;
  refit(spec, room);
  if (!spec.width || spec.width + AXIS_ROOM + LEGEND_ROOM > room) {
    const legend = { orient: "bottom", ...spec.config?.legend };
    spec.config = { ...spec.config, legend };
  }
  if (typeof vegaEmbed === "undefined") {
    holder.textContent = "This chart needs an internet connection.";
  } else {
    vegaEmbed(holder, spec, { renderer: "svg", actions: false });
  }
}
