"use strict";
// Plays each run's first and last episodes side by side: the robot, where its joints are known, and traces.

const [WIDTH, SCENE_HEIGHT, TRACE_HEIGHT, SHARPNESS] = [560, 210, 30, 2];
const [INK, MUTED, RULE, BLUE, ORANGE] = ["#1c2430", "#667085", "#d0d5dd", "#2563c9", "#e08a00"];

function line(pen, colour, width, points) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

function dot(pen, colour, radius, [x, y]) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

// Draws a link at an angle from upright, and gives its tip.
function link(pen, [x, y], angle, length) {
  const tip = [x + length * Math.sin(angle), y - length * Math.cos(angle)];
  line(pen, BLUE, 7, [[x, y], tip]);
  dot(pen, "#fff", 2.5, [x, y]);
  return tip;
}

function drawCartPole(pen, replay, value) {
  const swings = replay.names.includes("cos_angle");
  const angle = swings ? Math.atan2(value("sin_angle"), value("cos_angle")) : value("angle");
  const [y, length] = swings ? [105, 88] : [170, 140];
  const [middle, reach] = [WIDTH / 2, WIDTH / 2 - 60];
  const farthest = replay.rail ?? Math.max(1, ...(replay.ranges[replay.names.indexOf("position")] ?? []).map(Math.abs));
  const x = middle + (reach * (value("position") ?? 0)) / farthest;
  line(pen, RULE, 3, [[20, y + 6], [WIDTH - 20, y + 6]]);
  if (replay.rail && replay.names.includes("position")) {
    for (const end of [middle - reach - 30, middle + reach + 30]) line(pen, MUTED, 4, [[end, y - 8], [end, y + 18]]);
  }
  line(pen, INK, 22, [[x - 17, y + 5], [x + 17, y + 5]]);
  const push = (70 * value("force")) / replay.maxForce;
  if (Math.abs(push) > 1) {
    const [tip, back] = [x + push, x + push - 6 * Math.sign(push)];
    line(pen, ORANGE, 3, [[x, y + 28], [tip, y + 28], [back, y + 23], [tip, y + 28], [back, y + 33]]);
  }
  link(pen, [x, y], angle, length);
}

function drawAcrobot(pen, replay, value) {
  const [pivot, upper] = [[WIDTH / 2, SCENE_HEIGHT / 2], value("shoulder") + Math.PI];
  line(pen, RULE, 3, [[pivot[0] - 40, pivot[1]], [pivot[0] + 40, pivot[1]]]);
  const elbow = link(pen, pivot, upper, 46);
  link(pen, elbow, upper + value("elbow"), 46);
  dot(pen, ORANGE, 5, elbow);
}

function chooseScene(names) {
  const has = (...wanted) => wanted.every((name) => names.includes(name));
  if (has("angle", "force") || has("cos_angle", "sin_angle", "force")) return drawCartPole;
  return has("shoulder", "elbow") ? drawAcrobot : null;
}

function drawTraces(pen, replay, episode, step, top) {
  const [left, right] = [96, WIDTH - 72];
  const across = (index) => left + ((right - left) * index) / episode.steps;
  pen.font = "12px system-ui, sans-serif";
  episode.traces.forEach((trace, row) => {
    const [[low, high], base] = [replay.ranges[row], top + (row + 1) * TRACE_HEIGHT - 4];
    const points = trace.map((y, index) => [across(index), base - ((TRACE_HEIGHT - 8) * (y - low)) / (high - low || 1)]);
    line(pen, row < replay.observed ? BLUE : ORANGE, 1, points);
    Object.assign(pen, { fillStyle: MUTED, textAlign: "left" });
    pen.fillText(replay.names[row], 10, base - 7, left - 16);
    Object.assign(pen, { fillStyle: INK, textAlign: "right" });
    pen.fillText(Number(trace[Math.min(step, trace.length - 1)].toPrecision(3)), WIDTH - 10, base - 7, 56);
  });
  line(pen, INK, 1, [[across(step), top], [across(step), top + episode.traces.length * TRACE_HEIGHT]]);
}

function setUp(panel) {
  const replay = JSON.parse(panel.querySelector("script").textContent);
  const [button, slider, clock, speed] = ["button", "input", "output", "select"].map((tag) => panel.querySelector(tag));
  const scene = chooseScene(replay.names);
  const top = scene ? SCENE_HEIGHT : 6;
  const height = top + replay.names.length * TRACE_HEIGHT + 6;
  replay.ranges = replay.names.map((_, row) => {
    const values = replay.episodes.flatMap((episode) => episode.traces[row]);
    return [Math.min(...values), Math.max(...values)];
  });
  const pens = [...panel.querySelectorAll("canvas")].map((canvas) => {
    Object.assign(canvas, { width: WIDTH * SHARPNESS, height: height * SHARPNESS });
    const pen = canvas.getContext("2d");
    pen.scale(SHARPNESS, SHARPNESS);
    return pen;
  });
  const last = Math.max(...replay.episodes.map((episode) => episode.steps));
  slider.max = last;

  function draw() {
    replay.episodes.forEach((episode, index) => {
      const step = Math.min(slider.valueAsNumber, episode.steps);
      // After the last step there is no action, so no force is drawn.
      const value = (name) => episode.traces[replay.names.indexOf(name)]?.[step];
      pens[index].clearRect(0, 0, WIDTH, height);
      scene?.(pens[index], replay, value);
      drawTraces(pens[index], replay, episode, step, top);
    });
    clock.value = replay.timed ? `${(slider.value / replay.rate).toFixed(1)} s` : `step ${slider.value}`;
  }

  let [frame, position] = [null, 0];
  function play(before) {
    button.textContent = "Pause";
    frame = requestAnimationFrame((now) => {
      position += (Math.max(now - before, 0) / 1000) * replay.rate * speed.value;
      slider.value = Math.min(Math.floor(position), last);
      draw();
      if (position < last) play(now);
      else pause();
    });
  }
  function pause() {
    cancelAnimationFrame(frame);
    [frame, button.textContent] = [null, "Play"];
  }
  button.addEventListener("click", () => {
    if (frame !== null) return pause();
    position = slider.valueAsNumber % last;
    play(performance.now());
  });
  slider.addEventListener("input", () => {
    position = slider.valueAsNumber;
    draw();
  });
  draw();
}

document.querySelectorAll(".replay").forEach(setUp);
