// Draws the alarm page. `log` holds every row; Plotly is given only what the view has pixels for.
const BINS = 1000, MOST_PANELS = 4, MARGIN_ROWS = 60;
const COLOURS = {score: "#00639c", sensor: "#3d4654", expected: "#00a087", machine: "#c0392b", data: "#e69f00"};
const byId = (id) => document.getElementById(id);
const chart = byId("chart"), tableRows = [...document.querySelectorAll(".events tbody tr")];

function unpacked(text, Kind = Float32Array) {
  const bytes = atob(text), array = new Uint8Array(bytes.length);
  for (let index = 0; index < bytes.length; index++) array[index] = bytes.charCodeAt(index);
  return new Kind(array.buffer);
}
const places = unpacked(log.places, Float64Array), score = unpacked(log.score);
const packed = new Map(log.curves), curves = new Map();
function curve(name) {
  if (!curves.has(name)) curves.set(name, unpacked(packed.get(name)));
  return curves.get(name);
}
const sensors = [...packed.keys()].filter((name) => !name.endsWith(log.expected));
const view = {machine: 0, from: 0, to: 1, sensors: []};

// Times go to Plotly as text without a zone, so the browser's own zone plays no part.
const toAxis = (place) => (log.dated ? new Date(place * 1000).toISOString().slice(0, 23) : place);
function fromAxis(value) {
  if (!log.dated) return Number(value);
  const [day, time = "00"] = value.split(/[ T]/), [hours, minutes = 0, seconds = 0] = time.split(":");
  return Date.parse(day + "T00:00Z") / 1000 + 3600 * hours + 60 * minutes + Number(seconds);
}
// Plotly reads tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const ownRows = () => [log.starts[view.machine], log.starts[view.machine + 1] - 1];

function rowAt(place) {
  let [low, high] = ownRows();
  while (low < high) {
    const middle = (low + high) >> 1;
    if (places[middle] < place) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The rows in view or, of each bin of them, the lowest and the highest. The line breaks at a gap.
function line(values, panel, name, colour) {
  const first = Math.max(rowAt(view.from) - 1, ownRows()[0]), last = rowAt(view.to), x = [], y = [];
  const size = Math.ceil((last - first + 1) / BINS), gap = (10 * size * (places[last] - places[first])) / (last - first);
  let previous = places[first];
  for (let start = first; start <= last; start += size) {
    let low = start, high = start;
    for (let row = start; row <= Math.min(start + size - 1, last); row++) {
      if (values[row] < values[low] || Number.isNaN(values[low])) low = row;
      if (values[row] > values[high] || Number.isNaN(values[high])) high = row;
    }
    for (const row of new Set([Math.min(low, high), Math.max(low, high)])) {
      if (places[row] - previous > gap) x.push(null), y.push(null);
      x.push(toAxis((previous = places[row])));
      y.push(Number.isNaN(values[row]) ? null : Number(values[row].toPrecision(7)));
    }
  }
  return {
    x, y, name, yaxis: panel, mode: last - first < 80 ? "lines+markers" : "lines",
    line: {color: colour, width: 1.2}, marker: {size: 4}, hovertemplate: "%{y:.7~g}",
  };
}

// All events of one kind as one outline, which is far quicker than a shape for each.
function shading(kind) {
  const x = [], y = [];
  for (const event of log.events) {
    if (event.kind !== kind || event.machine !== view.machine || !(event.to >= view.from && event.from <= view.to)) continue;
    const [from, to] = [Math.max(event.from, view.from), Math.min(event.to, view.to)].map(toAxis);
    const bottom = kind === "data" ? 0.95 : 0;
    x.push(from, from, to, to, from, null);
    y.push(bottom, 1, 1, bottom, bottom, null);
  }
  return {
    x, y, yaxis: "y", mode: "lines", fill: "toself", hoverinfo: "skip",
    fillcolor: COLOURS[kind] + (kind === "data" ? "aa" : "26"), line: {color: COLOURS[kind] + "55", width: 1},
  };
}

function draw() {
  const names = ["Score", ...view.sensors], height = 1 / (names.length + 0.5);
  const traces = [shading("machine"), shading("data"), line(score, "y2", "score", COLOURS.score)];
  const layout = {
    height: 130 * names.length + 130, margin: {l: 48, r: 12, t: 22, b: 52}, showlegend: false, annotations: [], shapes: [],
    paper_bgcolor: "#fff", plot_bgcolor: "rgba(0,0,0,0)", hovermode: "x unified", hoversubplots: "axis", dragmode: "zoom",
    font: {family: "system-ui, sans-serif", size: 12},
    xaxis: {
      type: log.dated ? "date" : "linear", range: [view.from, view.to].map(toAxis), title: {text: plain(log.axis)},
      anchor: "y", zeroline: false, tickangle: 0, nticks: Math.ceil(chart.clientWidth / 110),
      hoverformat: log.dated ? "%Y-%m-%d %H:%M:%S" : ".15~g", exponentformat: "none",
    },
    yaxis: {range: [0, 1], visible: false, fixedrange: true},
  };
  names.forEach((name, index) => {
    const panel = `y${index + 2}`, top = index ? 1 - (index + 0.5) * height : 1;
    const domain = [Math.max(1 - (index + 1.5) * height, 0), index ? top - 0.2 * height : 1];
    layout[`yaxis${index + 2}`] = {domain, fixedrange: true, zeroline: false, nticks: 5, automargin: true, anchor: "x"};
    layout.annotations.push({
      text: `<b>${plain(name)}</b>`, x: 0, y: domain[1], xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false,
    });
    if (!index) return;
    traces.push(line(curve(name), panel, plain(name), COLOURS.sensor));
    if (packed.has(name + log.expected)) traces.push(line(curve(name + log.expected), panel, "expected", COLOURS.expected));
  });
  if (log.threshold !== null) {
    const shown = traces[2].y.filter((value) => value !== null);
    // One huge peak would flatten all the rest.
    if (Math.min(...shown, log.threshold) > 0 && Math.max(...shown) > 10 * log.threshold) layout.yaxis2.type = "log";
    traces.push({
      x: layout.xaxis.range, y: [log.threshold, log.threshold], yaxis: "y2", mode: "lines", hoverinfo: "skip",
      line: {color: COLOURS.machine, width: 1, dash: "dash"},
    });
  }
  byId("machine").selectedIndex = view.machine;
  return Plotly.react(chart, traces, layout, {displayModeBar: false, responsive: true, doubleClick: false, showTips: false});
}

function show(from, to) {
  const [first, last] = ownRows().map((row) => places[row]), width = Math.min(to - from, last - first) || 1;
  view.from = Math.max(first, Math.min(from, last - width));
  view.to = view.from + width;
  return draw();
}
const showAll = () => show(-Infinity, Infinity);
function showRound(from, to) {
  const [first, last] = ownRows(), margin = Math.max(MARGIN_ROWS, (rowAt(to) - rowAt(from)) >> 1);
  return show(places[Math.max(rowAt(from) - margin, first)], places[Math.min(rowAt(to) + margin, last)]);
}
function move(shift, scale) {
  const width = view.to - view.from, middle = view.from + width * (0.5 + shift);
  show(middle - (width * scale) / 2, middle + (width * scale) / 2);
}
function pick(event) {
  view.machine = event.machine;
  view.sensors = event.drivers.filter((name) => packed.has(name));
}

log.machines.forEach((name) => byId("machine").add(new Option(name)));
sensors.forEach((name) => byId("sensor").add(new Option(name)));
byId("earlier").onclick = () => move(-0.5, 1);
byId("later").onclick = () => move(0.5, 1);
byId("closer").onclick = () => move(0, 1 / 3);
byId("wider").onclick = () => move(0, 3);
byId("all").onclick = showAll;
byId("moment").onchange = ({target}) => target.value && showRound(fromAxis(target.value), fromAxis(target.value));
byId("machine").onchange = ({target}) => ((view.machine = target.selectedIndex), showAll());
byId("sensor").onchange = ({target}) => {
  view.sensors = [...new Set([sensors[target.selectedIndex - 1], ...view.sensors])].slice(0, MOST_PANELS);
  target.selectedIndex = 0;
  draw();
};
tableRows.forEach((row, index) => {
  row.onclick = () => {
    tableRows.forEach((other) => other.classList.toggle("chosen", other === row));
    pick(log.events[index]);
    showRound(log.events[index].from, log.events[index].to);
    chart.scrollIntoView({block: "nearest"});
  };
  row.onkeydown = ({key}) => key === "Enter" && row.click();
});

if (log.events.length) pick(log.events[log.largest ?? 0]);
else view.sensors = sensors.slice(0, 3);
showAll().then(() => {
  chart.on("plotly_doubleclick", showAll);
  chart.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) show(...chart.layout.xaxis.range.map(fromAxis));
  });
});
