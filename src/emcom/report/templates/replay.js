// Plays the episodes of replays.json. Their text only ever becomes text nodes.
(() => {
  "use strict";
  const episodes = JSON.parse(document.getElementById("episodes").textContent);
  const player = document.querySelector("#replay .player");
  const part = (selector) => player.querySelector(selector);
  const [scene, slider, chooser, strip] = [".scene", "input", "select", ".symbols table"].map(part);

  const SIZE = 480;
  const INK = "#1c2430";
  const COORDINATES = ["x", "y", "to_x", "to_y", "radius"];
  const TINTS = ["#cfe6f5", "#fbdcc2", "#c9ecdf", "#f3d9e8", "#f8f0b4", "#dcd8f5"];
  const UNTINTED = "#e0e4ea";

  let episode, scale, tints, hasMoves;
  let position = 0; // In steps, and fractional while playing.
  let described = null;
  let animation = null;

  const lastStep = () => episode.frames.length - 1;
  const saidBy = (frame, agent) => frame.said?.[agent] ?? "";
  const doneBy = (frame, agent) => frame.did?.[agent] ?? "";
  const anyFrame = (test) => episode.frames.some(test);
  const place = (x, y) => [(x - episode.bounds[0]) * scale, (episode.bounds[3] - y) * scale];

  function html(tag, ...children) {
    const node = document.createElement(tag);
    node.append(...children);
    return node;
  }

  function svg(tag, attributes, ...children) {
    const node = document.createElementNS(scene.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  function drawShape(shape) {
    const colour = CSS.supports("color", shape.colour) ? shape.colour : INK;
    const [x, y] = place(shape.x, shape.y);
    const pen = { fill: "none", stroke: colour, "stroke-width": 2.5 };
    if (shape.kind === "text") return svg("text", { x, y, fill: colour }, shape.text);
    if (shape.kind === "disc" || shape.kind === "ring") {
      const paint = shape.kind === "disc" ? { fill: colour, stroke: "#fff", "stroke-width": 1.5 } : pen;
      return svg("circle", { cx: x, cy: y, r: shape.radius * scale, ...paint });
    }
    const [toX, toY] = place(shape.to_x, shape.to_y);
    const dashes = shape.dashed ? { "stroke-dasharray": "6 6", "stroke-width": 1.5 } : {};
    const line = svg("line", { x1: x, y1: y, x2: toX, y2: toY, ...pen, ...dashes });
    if (shape.kind !== "arrow" || (x === toX && y === toY)) return line;
    const degrees = (Math.atan2(toY - y, toX - x) * 180) / Math.PI;
    const transform = `translate(${toX} ${toY}) rotate(${degrees})`;
    return svg("g", {}, line, svg("path", { d: "M3 0L-9 5.5V-5.5Z", fill: colour, transform }));
  }

  // Shapes glide to the next frame when it holds the same things in the same order.
  function shapesAt(step, fraction) {
    const now = episode.frames[step].shapes;
    const next = episode.frames[step + 1]?.shapes;
    const alike = (shape, index) => ["kind", "colour"].every((key) => shape[key] === next[index][key]);
    if (!fraction || next?.length !== now.length || !now.every(alike)) return now;
    return now.map((shape, index) => {
      const between = { ...shape };
      for (const key of COORDINATES) if (shape[key] != null) between[key] += (next[index][key] - shape[key]) * fraction;
      return between;
    });
  }

  function word(text) {
    const node = html("span", text || "·");
    node.className = text ? "word" : "silence";
    if (text) node.style.background = tints.get(text) ?? UNTINTED;
    return node;
  }

  function deed(text) {
    const node = html("span", text);
    node.className = "move";
    return node;
  }

  function describe(step) {
    const frame = episode.frames[step];
    slider.value = described = step;
    part(".step").textContent = `${step + 1} / ${episode.frames.length}`;
    part(".caption").textContent = frame.caption ?? "";
    const ended = step === lastStep() && Boolean(episode.result);
    part(".result").hidden = !ended;
    part(".speech").hidden = ended || part(".symbols").hidden;
    part(".speech").replaceChildren(
      ...episode.agents.map((name, agent) => {
        const [text, move] = [saidBy(frame, agent), doneBy(frame, agent)];
        const speech = tints.size ? [text ? html("dd", "says ", word(text)) : html("dd", "is silent")] : [];
        return html("div", html("dt", name), ...speech, ...(hasMoves ? [html("dd", deed(move))] : []));
      }),
    );
    for (const cell of strip.querySelectorAll(".now")) cell.classList.remove("now");
    for (const row of strip.rows) row.cells[step + 1].classList.add("now");
    const [box, current] = [strip.parentElement, strip.rows[0].cells[step + 1]];
    box.scrollLeft = current.offsetLeft - box.clientWidth * 0.6;
  }

  function show(target) {
    position = Math.max(0, Math.min(lastStep(), target));
    const step = Math.floor(position);
    scene.replaceChildren(...shapesAt(step, position - step).map(drawShape));
    if (step !== described) describe(step);
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    part(".play").textContent = "Play";
  }

  function seek(step) {
    pause();
    show(step);
  }

  function stepBy(steps) {
    seek(described + steps);
  }

  function togglePlay() {
    if (animation !== null) return stepBy(0);
    if (position >= lastStep()) show(0);
    // About eight seconds an episode, so that short ones can be read and long ones do not drag.
    const stepMs = Math.max(40, Math.min(600, 8000 / episode.frames.length));
    const [from, began] = [position, performance.now()];
    const advance = () => {
      show(from + (performance.now() - began) / stepMs);
      if (position < lastStep()) animation = requestAnimationFrame(advance);
      else pause();
    };
    part(".play").textContent = "Pause";
    advance();
  }

  function load() {
    episode = episodes[chooser.selectedIndex];
    const [left, bottom, right, top] = episode.bounds;
    scale = SIZE / Math.max(right - left, top - bottom);
    scene.setAttribute("viewBox", `0 0 ${(right - left) * scale} ${(top - bottom) * scale}`);
    slider.max = lastStep();
    part(".key").textContent = episode.legend ?? "";
    part(".result").textContent = episode.result ?? "";

    const uses = new Map();
    for (const text of episode.frames.flatMap((frame) => frame.said ?? [])) uses.set(text, (uses.get(text) ?? 0) + 1);
    const words = [...uses.keys()].filter(Boolean).sort((a, b) => uses.get(b) - uses.get(a));
    // Only the commonest get a tint, since words that shared one would look the same.
    tints = new Map(words.slice(0, TINTS.length).map((text, index) => [text, TINTS[index]]));
    const row = (name, content) =>
      html("tr", html("th", name), ...episode.frames.map((frame, step) => html("td", content(frame, step))));
    const rowsOf = (verb, read, mark) =>
      episode.agents.flatMap((name, agent) =>
        anyFrame((frame) => read(frame, agent)) ? [row(`${name} ${verb}`, (frame) => mark(read(frame, agent)))] : [],
      );
    const moves = rowsOf("does", doneBy, deed);
    const rows = [...rowsOf("says", saidBy, word), ...moves];
    hasMoves = moves.length > 0;
    part(".symbols").hidden = !rows.length;
    const label = (frame, step) => (frame.step === null ? "end" : (frame.step ?? step + 1));
    strip.replaceChildren(row("step", label), ...rows);
    described = null;
    seek(0);
  }

  const keys = {
    " ": togglePlay,
    ArrowLeft: () => stepBy(-1),
    ArrowRight: () => stepBy(1),
    Home: () => seek(0),
    End: () => seek(lastStep()),
  };
  player.addEventListener("keydown", (event) => {
    const isTheirs = event.target === chooser || (event.key === " " && event.target.matches("button"));
    if (isTheirs || event.altKey || event.ctrlKey || event.metaKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
  part(".play").addEventListener("click", togglePlay);
  part(".back").addEventListener("click", keys.ArrowLeft);
  part(".forward").addEventListener("click", keys.ArrowRight);
  slider.addEventListener("input", () => seek(slider.valueAsNumber));
  chooser.addEventListener("change", load);
  strip.addEventListener("click", (event) => {
    const cell = event.target.closest("td");
    if (cell) seek(cell.cellIndex - 1);
  });
  load();
})();
