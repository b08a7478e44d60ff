// Elements are built from nodes and text, never from markup, so that any name stays text.

export const byId = (id) => document.getElementById(id);

function filled(element, { style = {}, onclick, ...attributes }, children) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  for (const [key, value] of Object.entries(style)) element.style.setProperty(key, value);
  if (onclick) element.addEventListener("click", onclick);
  element.append(...children);
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, []);
}

/** A point that keeps its size on the screen at any zoom. */
export function dot(x, y, colour) {
  const d = `M${x + 0.5},${y + 0.5}h0`;
  return [svg("path", { d, class: "dot rim" }), svg("path", { d, class: "dot", style: { "--colour": colour } })];
}
