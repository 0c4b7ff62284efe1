// Wraps vegaEmbed: a chart is laid out again for the room it has, so that its text stays legible
// on a phone, whichever way that is turned. A tap shows a tooltip.
function fittingEmbed(embed) {
  const AXIS_ROOM = 64;
  const LEGEND_ROOM = 130;
  const NOTE_LETTER = 5.8;
  const TITLE_LETTER = 7.2;

  const panelsOf = (view) => view.concat || view.hconcat || view.vconcat || [];
  const hasNamedRows = (view) =>
    (view.layer || [view]).some(({ encoding }) => encoding?.y?.type === "nominal");
  const axisRoom = (view) => (hasNamedRows(view) ? 2 : 1) * AXIS_ROOM;

  function widthOf(view) {
    const widths = panelsOf(view).map(widthOf);
    if (!widths.length) return (Number(view.width) || 300) + axisRoom(view);
    if (view.hconcat) return widths.reduce((sum, width) => sum + width);
    return Math.max(...widths) * (view.concat ? view.columns || widths.length : 1);
  }

  function wrapped(text, letters) {
    const lines = [].concat(text);
    if (lines.some((line) => typeof line !== "string")) return text;
    const line = new RegExp(`\\S.{0,${Math.max(10, Math.floor(letters))}}(?=\\s|$)|\\S+`, "g");
    return lines.flatMap((words) => words.match(line) || [""]);
  }

  function nameRows(view) {
    for (const { encoding } of view.layer || []) {
      if (encoding?.y?.axis?.labels === false) encoding.y.axis.labels = true;
    }
  }

  function refit(view, room) {
    if (view.hconcat && widthOf(view) > room) {
      view.vconcat = view.hconcat;
      delete view.hconcat;
    }
    if (view.concat && widthOf(view) > room) {
      view.columns = Math.max(1, Math.floor(room / Math.max(...view.concat.map(widthOf))));
      view.concat.forEach(nameRows); // any panel may be the first of its row
    }
    panelsOf(view).forEach((panel) => refit(panel, room));
    if (view.width + axisRoom(view) > room) {
      const shrink = Math.max(room - axisRoom(view), 100) / view.width;
      view.width *= shrink;
      if (view.height > 240 && !hasNamedRows(view)) view.height *= shrink;
    }
    if (view.title?.text) {
      view.title.text = wrapped(view.title.text, (room - AXIS_ROOM) / TITLE_LETTER);
      view.title.subtitle &&= wrapped(view.title.subtitle, (room - AXIS_ROOM) / NOTE_LETTER);
    }
  }

  // Vega shows a tooltip when a pointer moves, which a finger that taps never does.
  function pointAt({ target, clientX, clientY }) {
    target.dispatchEvent(new PointerEvent("pointermove", { bubbles: true, clientX, clientY }));
  }

  // The tooltip is fixed to the screen, and Vega moves it only away from the right edge.
  const tooltip = () => document.getElementById("vg-tooltip-element");
  const hideTooltip = () => tooltip()?.classList.remove("visible");
  function keepTooltipInView() {
    if (tooltip()?.offsetLeft < 0) tooltip().style.left = "0";
  }

  async function draw(holder, original, options, earlierView) {
    const spec = structuredClone(original);
    const room = holder.clientWidth || Infinity;
    if (widthOf(spec) + LEGEND_ROOM > room) {
      refit(spec, room);
      const legend = { orient: "bottom", layout: { bottom: { direction: "vertical" } } };
      spec.config = { ...spec.config, legend: { ...legend, ...spec.config?.legend } };
    }
    for (const param of earlierView ? (spec.params ?? []) : []) {
      if (param.bind?.input && !param.select) param.value = earlierView.signal(param.name);
    }
    earlierView?.finalize();
    const result = await embed(holder, spec, { renderer: "svg", ...options });
    // Back would otherwise restore a control, but not its chart.
    for (const control of holder.querySelectorAll("input, select")) control.autocomplete = "off";
    return result;
  }

  return (place, spec, options) => {
    const holder = typeof place === "string" ? document.querySelector(place) : place;
    let room = holder.clientWidth;
    let drawn = draw(holder, spec, options);
    addEventListener("resize", () => {
      hideTooltip();
      if (holder.clientWidth === room || matchMedia("print").matches) return;
      room = holder.clientWidth;
      drawn = drawn.then(({ view }) => draw(holder, spec, options, view));
    });
    for (const event of ["scroll", "beforeprint"]) addEventListener(event, hideTooltip);
    holder.addEventListener("click", pointAt);
    holder.addEventListener("pointermove", keepTooltipInView);
    return drawn;
  };
}
