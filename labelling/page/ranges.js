// Time ranges on clips. Frames come from the server, so the browser's codecs do not matter.

import { byId, html } from "./elements.js";
import * as server from "./server.js";
import * as stage from "./stage.js";

export function ranges(page) {
  let frame = 0; // the one asked for
  let shown = 0; // the one on the screen
  let start = null; // of the range being marked
  let playing = null;
  let isFetching = false;
  let openings = 0;
  const times = () => page.detail.times; // when each frame starts, and when the last ends
  const lastFrame = () => times().length - 2;
  const isOpen = () => page.job === job && page.detail !== null;
  const frameAt = (time) => Math.max(times().findLastIndex((each) => each <= time), 0);
  const rangeHere = () => page.detail.ranges.find(([from, to]) => from <= times()[frame] && times()[frame] < to);

  function go(index) {
    frame = Math.min(Math.max(index, 0), lastFrame());
    job.render();
    fetchFrames();
  }

  /** One request at a time, for the newest frame, so that a slow link drops frames and keeps up. */
  async function fetchFrames() {
    if (isFetching) return;
    isFetching = true;
    try {
      while (isOpen() && shown !== frame) {
        const [index, opening] = [frame, openings];
        const image = await stage.decoded(await server.picture(job.id, page.item, index));
        if (!isOpen() || opening !== openings) continue;
        stage.show(image);
        shown = index;
        job.render();
      }
    } catch (error) {
      playing = null;
      page.complain(error.message);
    }
    isFetching = false;
  }

  function seek(index) {
    playing = null;
    go(index);
  }

  function play() {
    if (playing) return seek(shown);
    const from = frame === lastFrame() ? 0 : frame;
    const run = (playing = { zeroMs: performance.now() - 1000 * times()[from] });
    const tick = () => {
      if (playing !== run || !isOpen()) return;
      go(Math.max(frameAt((performance.now() - run.zeroMs) / 1000), from));
      if (frame === lastFrame()) playing = null;
      requestAnimationFrame(tick);
    };
    tick();
  }

  function step(direction, event) {
    const second = frameAt(times()[frame] + direction);
    seek(event.shiftKey && second !== frame ? second : frame + direction);
  }

  function jump(direction) {
    const edges = page.detail.ranges.flatMap(([from, to]) => [frameAt(from), frameAt(to)]);
    seek(direction > 0 ? edges.find((edge) => edge > frame) ?? lastFrame() : edges.findLast((edge) => edge < frame) ?? 0);
  }

  /** While a clip plays, a mark is for the frame that the user sees. */
  const here = () => (playing ? shown : frame);

  function markStart() {
    start = here();
    job.render();
  }

  function markEnd() {
    if (start === null) return page.complain("First mark where the range starts, with I.");
    if (!page.named()) return;
    const [first, last] = [Math.min(start, here()), Math.max(start, here())];
    page.edit("paint", { name: job.name, first, last });
    start = last < lastFrame() ? last + 1 : null; // actions mostly follow one another
    job.render();
  }

  function repaint(name) {
    const range = rangeHere();
    if (!range) return page.complain("This frame is in no range.");
    const last = Math.min(times().findLastIndex((each) => each < range[1]), lastFrame());
    page.edit("paint", { name, first: frameAt(range[0]), last });
  }

  function timeline() {
    const element = html("div", { id: "timeline" });
    const scrub = (event) => {
      if (!(event.buttons & 1)) return;
      const box = element.getBoundingClientRect();
      seek(frameAt(((event.clientX - box.left) / box.width) * times().at(-1)));
    };
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      scrub(event);
    });
    element.addEventListener("pointermove", scrub);
    return element;
  }

  function bar(kind, from, to, text = "") {
    const percent = (time) => `${(100 * time) / times().at(-1)}%`;
    const width = to === null ? {} : { width: percent(to - from) };
    return html("div", { class: kind, style: { left: percent(from), "--colour": page.colour(text), ...width } }, text);
  }

  const job = {
    id: "ranges",
    title: "Time ranges",
    files: "videos",
    noun: "action",
    nouns: "Actions",
    opened() {
      [frame, shown, start, playing] = [0, 0, null, null];
      openings += 1;
      byId("below").append(html("div", { id: "clock" }), timeline());
    },
    actions: () => [
      { keys: [" "], shown: "Space", text: "Play or pause", run: play },
      { keys: ["ArrowLeft"], shown: "←", text: "Frame back (Shift: 1 s)", run: (event) => step(-1, event) },
      { keys: ["ArrowRight"], shown: "→", text: "Frame on (Shift: 1 s)", run: (event) => step(1, event) },
      { keys: [","], shown: ",", text: "Previous boundary", run: () => jump(-1) },
      { keys: ["."], shown: ".", text: "Next boundary", run: () => jump(1) },
      { keys: ["i"], shown: "I", text: "Range starts here", run: markStart },
      { keys: ["o", "Enter"], shown: "O", text: "Range ends here", run: markEnd },
      { keys: ["Escape"], shown: "Esc", text: "Forget the start", run: () => ((start = null), job.render()) },
      { keys: ["c"], shown: "C", text: "Change this range's action", run: () => page.named() && repaint(job.name) },
      { keys: ["Delete", "Backspace"], shown: "Del", text: "Remove this range", run: () => repaint(null) },
    ],
    render() {
      const time = times()[frame];
      const pending = start === null ? [] : [bar("pending", times()[Math.min(start, frame + 1)], times()[Math.max(start, frame + 1)])];
      const bars = page.detail.ranges.map(([from, to, name]) => bar("range", from, to, name));
      byId("timeline").replaceChildren(...bars, ...pending, bar("playhead", time, null));
      byId("clock").ariaBusy = shown !== frame;
      byId("clock").replaceChildren(
        html("span", {}, `${time.toFixed(2)} of ${times().at(-1).toFixed(2)} s`),
        html("b", {}, rangeHere()?.[2] ?? ""),
        html("small", {}, `frame ${frame}${shown === frame ? "" : "…"}`),
      );
      byId("hint").textContent = !job.name ? "Name an action on the right. The shipped weights know moving_empty and moving_object."
        : start === null ? `Go to the first frame of ${job.name}, and press I.`
        : `Go to the last frame of ${job.name}, and press O. The range replaces what it covers.`;
    },
  };
  return job;
}
