"use strict";
// Plays each run's first and last episodes side by side: the robot, where its joints are known, and traces.

const [WIDTH, SCENE_HEIGHT, TRACE_HEIGHT, SHARPNESS] = [560, 210, 30, 2];
const [GAUGES_A_ROW, GAUGE_HEIGHT] = [6, 148];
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

// An arrow for the share of its range that a motor is asked for. After the last step there is no action.
function push(pen, motor, value, [x, y], reach) {
  const length = (reach * value(motor.action)) / motor.range;
  if (!(Math.abs(length) > 1)) return;
  const [tip, back] = [x + length, x + length - 6 * Math.sign(length)];
  line(pen, ORANGE, 3, [[x, y], [tip, y], [back, y - 5], [tip, y], [back, y + 5]]);
}

// How far a sliding joint is drawn to either side.
function extent(replay, joint) {
  const seen = replay.ranges[replay.names.indexOf(joint.position)] ?? [];
  return joint.limit ?? Math.max(1, ...seen.map((position) => Math.abs(position + joint.goal)));
}

function drawCartPole(pen, replay, value) {
  const [cart, pole] = replay.joints;
  const swings = !pole.position;
  const angle = pole.goal + (swings ? Math.atan2(value("sin_angle"), value("cos_angle")) : value(pole.position));
  const [y, length] = swings ? [105, 88] : [170, 140];
  const [middle, reach] = [WIDTH / 2, WIDTH / 2 - 60];
  const x = middle + (cart.position ? (reach * (value(cart.position) + cart.goal)) / extent(replay, cart) : 0);
  line(pen, RULE, 3, [[20, y + 6], [WIDTH - 20, y + 6]]);
  if (cart.limit && cart.position) {
    for (const end of [middle - reach - 30, middle + reach + 30]) line(pen, MUTED, 4, [[end, y - 8], [end, y + 18]]);
  }
  line(pen, INK, 22, [[x - 17, y + 5], [x + 17, y + 5]]);
  push(pen, cart, value, [x, y + 28], 70);
  link(pen, [x, y], angle, length);
}

function drawAcrobot(pen, replay, value) {
  const [pivot, upper] = [[WIDTH / 2, SCENE_HEIGHT / 2], value("shoulder") + Math.PI];
  line(pen, RULE, 3, [[pivot[0] - 40, pivot[1]], [pivot[0] + 40, pivot[1]]]);
  const elbow = link(pen, pivot, upper, 46);
  link(pen, elbow, upper + value("elbow"), 46);
  dot(pen, ORANGE, 5, elbow);
}

function drawDial(pen, joint, angle, [x, y], radius) {
  const at = (turn, length) => [x + length * Math.sin(turn), y - length * Math.cos(turn)];
  line(pen, RULE, 2, Array.from({ length: 49 }, (_, side) => at((side * Math.PI) / 24, radius)));
  if (joint.limit && joint.limit < Math.PI) {
    for (const end of [-joint.limit, joint.limit]) line(pen, MUTED, 3, [at(end, radius - 5), at(end, radius + 5)]);
  }
  if (joint.position) link(pen, [x, y], angle, radius - 3);
}

function drawSlider(pen, joint, share, [x, y], reach) {
  line(pen, RULE, 3, [[x - reach, y], [x + reach, y]]);
  if (joint.limit) for (const end of [x - reach, x + reach]) line(pen, MUTED, 3, [[end, y - 10], [end, y + 10]]);
  if (joint.position) line(pen, BLUE, 12, [[x + reach * share - 5, y], [x + reach * share + 5, y]]);
}

// A description gives no kinematics, so each joint has a gauge of its own.
function drawGauges(pen, replay, value) {
  const columns = Math.min(replay.joints.length, GAUGES_A_ROW);
  const width = WIDTH / columns;
  replay.joints.forEach((joint, place) => {
    const [x, top] = [width * ((place % columns) + 0.5), GAUGE_HEIGHT * Math.floor(place / columns)];
    const [position, centre] = [value(joint.position) + joint.goal, [x, top + 56]];
    if (joint.slides) drawSlider(pen, joint, position / extent(replay, joint), centre, 0.38 * width);
    else drawDial(pen, joint, position, centre, Math.min(42, 0.38 * width));
    if (joint.action) push(pen, joint, value, [x, top + 112], Math.min(60, 0.38 * width));
    Object.assign(pen, { fillStyle: INK, textAlign: "center" });
    const reading = joint.position ? `${position.toFixed(2)} ${joint.unit}` : "(not observed)";
    pen.fillText(`${joint.name} ${reading}`, x, top + 134, width - 8);
  });
}

// What draws the robot, and the height that it takes.
function chooseScene({ scene, joints }) {
  if (scene === "gauges") return [drawGauges, GAUGE_HEIGHT * Math.ceil(joints.length / GAUGES_A_ROW)];
  return scene ? [scene === "acrobot" ? drawAcrobot : drawCartPole, SCENE_HEIGHT] : [null, 6];
}

function drawTraces(pen, replay, episode, step, top) {
  const widest = Math.max(...replay.labels.map((label) => pen.measureText(label).width));
  const [left, right] = [Math.min(Math.max(widest + 20, 96), 200), WIDTH - 72];
  const across = (index) => left + ((right - left) * index) / episode.steps;
  episode.traces.forEach((trace, row) => {
    const [[low, high], base] = [replay.ranges[row], top + (row + 1) * TRACE_HEIGHT - 4];
    const points = trace.map((y, index) => [across(index), base - ((TRACE_HEIGHT - 8) * (y - low)) / (high - low || 1)]);
    line(pen, row < replay.observed ? BLUE : ORANGE, 1, points);
    Object.assign(pen, { fillStyle: MUTED, textAlign: "left" });
    pen.fillText(replay.labels[row], 10, base - 7, left - 16);
    Object.assign(pen, { fillStyle: INK, textAlign: "right" });
    pen.fillText(Number(trace[Math.min(step, trace.length - 1)].toPrecision(3)), WIDTH - 10, base - 7, 56);
  });
  line(pen, INK, 1, [[across(step), top], [across(step), top + episode.traces.length * TRACE_HEIGHT]]);
}

function setUp(panel) {
  const replay = JSON.parse(panel.querySelector("script").textContent);
  const [button, slider, clock, speed] = ["button", "input", "output", "select"].map((tag) => panel.querySelector(tag));
  const [scene, top] = chooseScene(replay);
  const height = top + replay.names.length * TRACE_HEIGHT + 6;
  replay.ranges = replay.names.map((_, row) => {
    const values = replay.episodes.flatMap((episode) => episode.traces[row]);
    return [Math.min(...values), Math.max(...values)];
  });
  const pens = [...panel.querySelectorAll("canvas")].map((canvas) => {
    Object.assign(canvas, { width: WIDTH * SHARPNESS, height: height * SHARPNESS });
    const pen = canvas.getContext("2d");
    pen.scale(SHARPNESS, SHARPNESS);
    pen.font = "12px system-ui, sans-serif";
    return pen;
  });
  const last = Math.max(...replay.episodes.map((episode) => episode.steps));
  slider.max = last;

  function draw() {
    replay.episodes.forEach((episode, index) => {
      const step = Math.min(slider.valueAsNumber, episode.steps);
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
