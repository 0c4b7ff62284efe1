// Draws each chart of the report from the JSON inside its holder.
for (const holder of document.querySelectorAll(".chart")) {
  const spec = JSON.parse(holder.querySelector("script").textContent);
  if (typeof vegaEmbed === "undefined") {
    holder.textContent = "This chart needs an internet connection.";
  } else {
    fittingEmbed(vegaEmbed)(holder, spec, { actions: false });
  }
}
