// Target points on the first picture of a placing demonstration.

import { byId, dot, html, svg } from "./elements.js";
import * as server from "./server.js";
import * as stage from "./stage.js";

const KEYFRAMES = ["before", "on the way", "after"];

export function targets(page) {
  let isRobot = false; // for the next demonstration, like the last
  let scale = 1; // of the default radius, likewise
  const target = () => page.detail.targets.find((each) => "x" in each);
  const onChosen = (action) => () => page.named() && page.edit(action, { name: job.name });

  function put(name, x, y) {
    const radius = Math.min(Math.max(scale * page.detail.radius, 1), Math.max(...page.detail.size));
    page.edit("point", { name, x, y, radius, isRobot });
  }

  function change(setting) {
    setting();
    if (target()) put(target().name, target().x, target().y);
    page.render();
  }

  function keyframe(caption, index) {
    const figure = html("figure", {}, html("figcaption", {}, caption));
    server.picture(job.id, page.item, index).then(stage.decoded).then(
      (image) => {
        figure.prepend(image);
        URL.revokeObjectURL(image.src);
      },
      (error) => figure.isConnected && page.complain(error.message),
    );
    return figure;
  }

  function hint() {
    const lacking = page.detail.targets.filter((each) => !("x" in each)).map((each) => each.name);
    if (!job.name) return "Name a task on the right, such as red bowl.";
    if (target()) return `A ${target().isRobot ? "robot" : "human"} shows ${target().name}. The circle should cover the bin's mouth.`;
    if (lacking.length) return `This table lacks the target of ${lacking.join(", ")}.`;
    if (page.detail.pictures === 1) return "No demonstration starts here, since fewer than two photos follow in its folder.";
    return `If the three pictures below show ${job.name}, click on the middle of its bin's mouth.`;
  }

  const job = {
    id: "targets",
    title: "Targets",
    files: "files",
    noun: "task",
    nouns: "Tasks",
    opened() {
      if (target()) [isRobot, scale] = [target().isRobot, target().radius / page.detail.radius];
      const figures = KEYFRAMES.slice(0, page.detail.pictures).map(keyframe);
      byId("below").append(html("div", { id: "keyframes" }, ...figures));
    },
    badge(name) {
      const found = page.detail.targets.find((each) => each.name === name);
      return !found ? "" : "x" in found ? "✓" : "absent";
    },
    clicked: (x, y, isPlain) => isPlain && page.named() && put(job.name, x, y),
    actions: () => [
      { shown: "click", text: "The target's middle" },
      { shown: "wheel, drag", text: "Zoom and pan" },
      { keys: ["+", "="], shown: "+", text: "Larger circle", run: () => change(() => (scale *= 1.15)) },
      { keys: ["-"], shown: "−", text: "Smaller circle", run: () => change(() => (scale /= 1.15)) },
      { keys: ["r"], shown: "R", text: `Shown by: ${isRobot ? "robot" : "human"}`, run: () => change(() => (isRobot = !isRobot)) },
      { keys: ["a"], shown: "A", text: "The target is absent", run: onChosen("absent") },
      { keys: ["Delete", "Backspace"], shown: "Del", text: "Remove the label", run: () => page.edit("remove", { name: target()?.name ?? job.name }) },
      { keys: ["Enter"], shown: "Enter", text: "Next demonstration", run: () => page.open(target() && !page.detail.isClip ? KEYFRAMES.length : 1) },
    ],
    render() {
      stage.mark([target()].filter(Boolean).flatMap(({ name, x, y, radius }) => [
        svg("circle", { cx: x + 0.5, cy: y + 0.5, r: radius, class: "outline chosen", style: { "--colour": page.colour(name) } }),
        ...dot(x, y, page.colour(name)),
      ]));
      byId("hint").textContent = hint();
    },
  };
  return job;
}
