"use strict";
// Names reach the page only as text nodes. Cards are made as they scroll into view.
const CARDS_AT_A_TIME = 60;
const DOUBTFUL_MARGIN = 0.7;
const LANE_PX = 9;

const byId = (id) => document.getElementById(id);
const recordings = [...document.querySelectorAll('script[type="application/json"]')].map((each) =>
  JSON.parse(each.textContent),
);
const colours = new Map(recordings.flatMap((recording) => recording.objects));
const names = [...colours.keys()].sort();
const sightings = recordings.flatMap((recording) =>
  recording.sightings.map((sighting) => Object.assign(sighting, { recording })),
);
const margin = (sighting) => sighting.score - (sighting.rival_score ?? 0);
const ORDERS = {
  margin: (a, b) => margin(a) - margin(b) || a.frames - b.frames,
  time: () => 0,
  depth: (a, b) => (a.min_depth_m ?? 1e30) - (b.min_depth_m ?? 1e30),
  ttc: (a, b) => (a.min_ttc_s ?? 1e30) - (b.min_ttc_s ?? 1e30),
};
let chosen = null; // The one recording that is listed, if any.
let listed = [];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const metres = (value) => `${value.toFixed(value < 10 ? 2 : 1)} m`;
const title = (sighting) => sighting.name + (sighting.id ? ` #${sighting.id}` : "");

function clock(time, recording) {
  if (!recording.timed) return `frame ${time}`;
  const tenths = Math.round(Math.abs(time) * 10);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return `${time < 0 ? "−" : ""}${Math.floor(tenths / 600)}:${seconds}`;
}

function period({ first_time, last_time, recording }) {
  return [...new Set([first_time, last_time])].map((time) => clock(time, recording)).join(" – ");
}

/** Depth over time, in a band of one standard deviation. */
function chart(sighting) {
  const samples = sighting.samples.filter(([, depth]) => depth !== null);
  const frame = { viewBox: "0 0 180 128", role: "img", "aria-label": "Depth over time" };
  if (!samples.length) return svg("svg", frame, svg("text", { x: 64, y: 68 }, "no depth"));
  const depths = samples.map(([, depth]) => depth);
  const [near, far] = [0.97 * Math.min(...depths), 1.03 * Math.max(...depths)];
  const { first_time: first, last_time: last, recording } = sighting;
  const x = (time) => 46 + 130 * (last > first ? (time - first) / (last - first) : 0.5);
  const y = (depth) => 108 - 100 * Math.min(Math.max((depth - near) / (far - near || 1), 0), 1);
  const points = (sds) => samples.map(([time, depth, sd]) => `${x(time)},${y(depth + sds * sd)}`);
  return svg(
    "svg",
    frame,
    [near, far].flatMap((depth) => [
      svg("path", { class: "grid", d: `M46,${y(depth)}H176` }),
      svg("text", { x: 42, y: y(depth) + 4, "text-anchor": "end" }, metres(depth)),
    ]),
    svg("path", { class: "band", d: `M${points(1).join(" ")} ${points(-1).reverse().join(" ")}` }),
    svg("path", { class: "curve", d: `M${points(0).join(" ")}h0` }),
    last > first && svg("text", { x: 46, y: 124 }, clock(first, recording)),
    svg("text", { x: 176, y: 124, "text-anchor": "end" }, clock(last, recording)),
  );
}

function card(sighting) {
  const { min_depth_m, min_ttc_s, rival, crop } = sighting;
  const facts = [
    min_depth_m !== null && `nearest ${metres(min_depth_m)}`,
    min_ttc_s !== null && `least TTC ${min_ttc_s.toFixed(1)} s`,
    counted(sighting.frames, "frame"),
  ];
  const tone = { class: margin(sighting) < DOUBTFUL_MARGIN ? "alert" : "faint" };
  return html(
    "article",
    { tabindex: -1, style: `border-left-color: #${colours.get(sighting.name)}` },
    html("h2", {}, html("span", {}, title(sighting)), html("span", tone, `score ${sighting.score.toFixed(2)}`)),
    html("img", { alt: sighting.name, ...(crop && { src: `data:image/jpeg;base64,${crop}` }) }),
    chart(sighting),
    rival && html("p", tone, "or ", html("span", {}, rival), `, score ${sighting.rival_score.toFixed(2)}`),
    html("p", {}, facts.filter(Boolean).join(" · ")),
    html(
      "p",
      { class: "faint" },
      html("span", {}, sighting.recording.name),
      ` · ${period(sighting)} · best frame `,
      html("span", {}, sighting.best_image),
    ),
  );
}

/** A lane for each object, with a mark for each sighting. */
function timeline(recording, wanted) {
  const shown = recording.sightings.filter(wanted);
  const lanes = [...new Set(shown.map((sighting) => sighting.name))].sort();
  const [start, end] = recording.span;
  const x = (time) => (994 * (time - start)) / (end - start || 1);
  const height = LANE_PX * Math.max(lanes.length, 1) + 2;
  const marks = shown.map((sighting) => {
    const place = {
      x: x(sighting.first_time),
      y: LANE_PX * lanes.indexOf(sighting.name) + 2,
      width: Math.max(x(sighting.last_time) - x(sighting.first_time), 0) + 6,
      height: LANE_PX - 2,
      fill: `#${colours.get(sighting.name)}`,
    };
    const mark = svg("rect", place, svg("title", {}, `${title(sighting)}, ${period(sighting)}`));
    mark.onclick = () => choose(recording, sighting);
    return mark;
  });
  const facts = `${counted(shown.length, "sighting")} · ${clock(end, recording)}`;
  recording.button = html(
    "button",
    { title: "List only this recording's sightings" },
    html("span", {}, recording.name),
    html("span", { class: "faint" }, facts),
  );
  recording.button.onclick = () => choose(chosen === recording ? null : recording);
  return html(
    "div",
    { class: "recording" },
    recording.button,
    svg("svg", { viewBox: `0 0 1000 ${height}`, height, preserveAspectRatio: "none" }, marks),
    recording.fault && html("p", { class: "alert" }, recording.fault),
  );
}

function isWanted() {
  const name = names[byId("object").selectedIndex - 1];
  return (sighting) => name === undefined || sighting.name === name;
}

function showCards(least = 0) {
  const shown = byId("cards").childElementCount;
  fill(byId("cards"), {}, listed.slice(shown, Math.max(shown + CARDS_AT_A_TIME, least)).map(card));
  byId("more").hidden = byId("cards").childElementCount === listed.length;
}

function choose(recording, sighting) {
  chosen = recording;
  for (const each of recordings) each.button.setAttribute("aria-pressed", each === chosen);
  listed = (chosen?.sightings ?? sightings).filter(isWanted()).sort(ORDERS[byId("order").value]);
  const bad = recordings.filter((each) => each.fault).length;
  const place = chosen?.name ?? counted(recordings.length, "recording") + (bad ? `, ${bad} bad` : "");
  byId("summary").textContent = `${counted(listed.length, "sighting")} in ${place}`;
  byId("cards").replaceChildren();
  byId("list").scrollTop = 0;
  showCards(listed.indexOf(sighting) + 1);
  byId("cards").children[listed.indexOf(sighting)]?.focus();
}

function showAll() {
  const wanted = isWanted();
  byId("timelines").replaceChildren();
  fill(byId("timelines"), {}, recordings.map((recording) => timeline(recording, wanted)));
  choose(chosen);
}

fill(byId("object"), {}, names.map((name) => html("option", {}, name)));
const swatch = (name) => html("i", { style: `background: #${colours.get(name)}` });
fill(byId("legend"), {}, names.map((name) => html("span", {}, swatch(name), name)));
byId("object").onchange = showAll;
byId("order").onchange = () => choose(chosen);
byId("more").onclick = () => showCards();
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showCards(), {
  root: byId("list"),
  rootMargin: "400px",
}).observe(byId("more"));
showAll();
