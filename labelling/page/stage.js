// The picture, with zoom and pan. Its coordinates are the upright original's pixels.

import { byId } from "./elements.js";

const DRAG_PX = 5; // a press that moves less is a click
const MAX_ZOOM = 30;
const stage = byId("stage");
const picture = byId("picture");
let size = [1, 1];
let view = { x: 0, y: 0, zoom: 1 };
let press = null;

function look(x, y, zoom) {
  const [width, height] = size.map((side) => side / zoom);
  const within = (value, most) => Math.min(Math.max(value, 0), most);
  view = { x: within(x, size[0] - width), y: within(y, size[1] - height), zoom };
  stage.setAttribute("viewBox", `${view.x} ${view.y} ${width} ${height}`);
}

function pointOf(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());
}

export function setSize(newSize) {
  size = newSize;
  picture.setAttribute("width", size[0]);
  picture.setAttribute("height", size[1]);
  look(0, 0, 1);
}

/** Decodes it first, so that stepping through frames does not flicker. */
export async function decoded(blob) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  await image.decode();
  return image;
}

export function show(image) {
  URL.revokeObjectURL(picture.getAttribute("href") ?? "");
  if (image) picture.setAttribute("href", image.src);
  else picture.removeAttribute("href");
}

export function mark(elements) {
  byId("marks").replaceChildren(...elements);
}

/** Calls `onClick(x, y, isPlain)`. A right click, or one with Shift, is not plain. */
export function listen(onClick) {
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  stage.addEventListener("pointerdown", (event) => {
    press = { event, point: pointOf(event), isDrag: false };
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    if (!press) return;
    const moved = Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY);
    press.isDrag ||= moved > DRAG_PX;
    const point = pointOf(event);
    if (press.isDrag) look(view.x + press.point.x - point.x, view.y + press.point.y - point.y, view.zoom);
  });
  stage.addEventListener("pointercancel", () => (press = null));
  stage.addEventListener("pointerup", (event) => {
    const ended = press;
    press = null;
    if (!ended || ended.isDrag || event.button === 1) return;
    const { x, y } = ended.point;
    if (x >= 0 && y >= 0 && x < size[0] && y < size[1]) onClick(x, y, event.button === 0 && !event.shiftKey);
  });
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { x, y } = pointOf(event);
    const zoom = Math.min(Math.max(view.zoom * Math.exp(-event.deltaY / 400), 1), MAX_ZOOM);
    const kept = view.zoom / zoom;
    look(x - (x - view.x) * kept, y - (y - view.y) * kept, zoom);
  }, { passive: false });
}
