// Masks from clicks on photos.

import { byId, dot, svg } from "./elements.js";
import * as server from "./server.js";
import * as stage from "./stage.js";

export function masks(page) {
  let isPreparing = false;
  const outlined = (name) => page.detail.objects.find((object) => object.name === name);
  const onChosen = (action) => () => page.named() && page.edit(action, { name: job.name });

  /** Has the photo encoded while the user looks at it. Photos that were passed over are not. */
  async function prepare() {
    if (isPreparing) return;
    const { item } = page;
    isPreparing = true;
    await server.post("/masks/prepare", item).catch((error) => page.item === item && page.complain(error.message));
    isPreparing = false;
    if (page.job !== job || !page.detail) return;
    if (page.item !== item) prepare();
    job.render();
  }

  function hint() {
    if (page.detail.isEmpty) return "Marked as holding no objects.";
    if (!job.name) return "Name an object on the right, then click on it.";
    if (isPreparing) return "Reading the photo… You can click already.";
    if (outlined(job.name)) return "Click to add, Shift-click to take away. Outline every loose object: the rest counts as table.";
    return `Click on ${job.name}, if it is in this photo.`;
  }

  const job = {
    id: "masks",
    title: "Masks",
    files: "photos",
    noun: "object",
    nouns: "Objects",
    opened: prepare,
    badge: (name) => (outlined(name)?.isReference ? "★" : outlined(name) ? "✓" : ""),
    clicked: (x, y, inside) => page.named() && page.edit("click", { name: job.name, x, y, inside }),
    actions: () => [
      { shown: "click", text: "Part of the object" },
      { shown: "Shift-click", text: "Not part of it" },
      { shown: "wheel, drag", text: "Zoom and pan" },
      { keys: ["o"], shown: "O", text: "Other outline of one click", run: onChosen("other") },
      { keys: ["r"], shown: "R", text: "Reference photo ★, or not", run: onChosen("reference") },
      { keys: ["Delete", "Backspace"], shown: "Del", text: "Remove the outline", run: onChosen("remove") },
      { keys: ["e"], shown: "E", text: "No objects in this photo", run: () => page.edit("empty") },
    ],
    render() {
      const outlines = page.detail.objects.map(({ name, outline }) => svg("path", {
        d: outline,
        class: name === job.name ? "outline chosen" : "outline",
        style: { "--colour": page.colour(name) },
      }));
      const clicks = outlined(job.name)?.clicks ?? [];
      stage.mark([...outlines, ...clicks.flatMap(([x, y, inside]) => dot(x, y, inside ? "#12a150" : "#e5252f"))]);
      byId("hint").textContent = hint();
    },
  };
  return job;
}
