const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const [rows, columns] = data.shape;
const [[firstX, firstY], [lastX, lastY]] = data.box;
const cell = { x: (lastX - firstX) / (columns - 1), y: (lastY - firstY) / (rows - 1) };
const MARGIN = { left: 56, right: 8, top: 6, bottom: 22 };
const FRAME_MILLISECONDS = 150;

/** Frames of values, as `_packed` in map_page.py writes them. */
class Frames {
  constructor(packed) {
    const text = atob(packed.codes);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    const codes = packed.empty > 255 ? new Uint16Array(bytes.buffer) : bytes;
    Object.assign(this, packed, { codes, size: codes.length / packed.low.length });
  }

  at(frame, index) {
    const code = this.codes[frame * this.size + index];
    const span = this.high[frame] - this.low[frame];
    return code === this.empty ? NaN : this.low[frame] + (code / (this.empty - 1)) * span;
  }

  has(frame) {
    return this.codes.subarray(frame * this.size, (frame + 1) * this.size).some((code) => code !== this.empty);
  }

  /** The least and greatest value of a frame, or without one of all frames. */
  range(frame) {
    const frames = (frame === undefined ? [...this.low.keys()] : [frame]).filter((each) => this.has(each));
    return [Math.min(...frames.map((each) => this.low[each])), Math.max(...frames.map((each) => this.high[each]))];
  }
}

for (const variable of data.variables) {
  variable.readings = new Frames(variable.readings);
  for (const layer of variable.layers) {
    layer.grid = new Frames(layer.grid);
    layer.points &&= new Frames(layer.points);
  }
}

// The drawn area is the grid's, widened to hold any listed points.
const xs = [firstX - cell.x / 2, lastX + cell.x / 2, ...(data.points?.x ?? [])];
const ys = [firstY - cell.y / 2, lastY + cell.y / 2, ...(data.points?.y ?? [])];
const area = { west: Math.min(...xs), east: Math.max(...xs), south: Math.min(...ys), north: Math.max(...ys) };

const variable = () => data.variables[element("variable").selectedIndex];
const frame = () => element("step").valueAsNumber;

function written(value, unit) {
  if (!Number.isFinite(value)) return "none";
  const decimals = unit === undefined ? 2 : Math.min(Math.max(variable().decimals - 1, 0), 20);
  return `${value.toFixed(decimals)} ${unit ?? ""}`.trim();
}

/** A probability has a fixed range and no unit. */
const unitOf = (layer) => (layer.palette === "Purples" ? undefined : layer.unit);

function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => +((first + k) * step).toPrecision(12));
}

/** One map with its legend. */
class Panel {
  constructor(id, readout) {
    this.canvas = element(id).querySelector("canvas");
    this.legend = element(id).querySelector(".legend").children;
    this.context = this.canvas.getContext("2d");
    for (const type of ["pointermove", "pointerdown"]) {
      this.canvas.addEventListener(type, (event) => (element(readout).textContent = this.describe(event)));
    }
  }

  x = (value) => this.left + (value - area.west) * this.scale;
  y = (value) => MARGIN.top + (area.north - value) * this.scale * data.aspect;

  /** Size and clear the canvas, draw the axes and the legend, and clip to the map. */
  begin(palette, [low, high], unit) {
    const { canvas, context } = this;
    const [width, across, up] = [canvas.clientWidth, area.east - area.west, (area.north - area.south) * data.aspect];
    const room = width - MARGIN.left - MARGIN.right;
    this.scale = Math.min(room / across, Math.max(0.62 * innerHeight, 240) / up);
    this.left = MARGIN.left + (room - across * this.scale) / 2;
    const height = Math.ceil(up * this.scale) + MARGIN.top + MARGIN.bottom;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);

    Object.assign(context, { font: "11px system-ui, sans-serif", fillStyle: "#5b6875", textAlign: "center" });
    for (const x of ticks(area.west, area.east, (across * this.scale) / 80)) context.fillText(x, this.x(x), height - 6);
    context.textAlign = "right";
    for (const y of ticks(area.south, area.north, (up * this.scale) / 50)) {
      context.fillText(y, this.left - 5, this.y(y) + 4);
    }
    context.rect(this.left, MARGIN.top, across * this.scale, up * this.scale);
    context.fillStyle = "#eef1f4";
    context.fill();
    context.clip();

    const colours = data.palettes[palette];
    const share = (value) => (high > low ? Math.min(Math.max((value - low) / (high - low), 0), 1) : 0.5);
    this.colour = (value) => colours[Math.round(share(value) * (colours.length - 1))];
    this.legend[0].textContent = written(low, unit);
    this.legend[1].style.background = `linear-gradient(to right, ${colours.map((each) => `rgb(${each})`)})`;
    this.legend[2].textContent = written(high, unit);
  }

  drawLayer(layer, readings) {
    const shown = [layer.grid, layer.points, readings].filter(Boolean);
    const ranges = shown.map((frames) => frames.range(element("fixed").checked ? undefined : frame()));
    const range = [Math.min(...ranges.map(([low]) => low)), Math.max(...ranges.map(([, high]) => high))];
    this.begin(layer.palette, layer.range ?? range, unitOf(layer));

    const image = new ImageData(columns, rows);
    for (let index = 0; index < rows * columns; index++) {
      const value = layer.grid.at(frame(), index);
      const fromTop = (rows - 1 - Math.floor(index / columns)) * columns + (index % columns);
      if (!Number.isNaN(value)) image.data.set([...this.colour(value), 255], 4 * fromTop);
    }
    const picture = new OffscreenCanvas(columns, rows);
    picture.getContext("2d").putImageData(image, 0, 0);
    const size = [columns * cell.x * this.scale, rows * cell.y * this.scale * data.aspect];
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(picture, this.x(firstX - cell.x / 2), this.y(lastY + cell.y / 2), ...size);
    this.drawRings();
    this.drawMarks(variable().stations, (index) => readings?.at(frame(), index));
    if (layer.points) this.drawMarks(data.points, (index) => layer.points.at(frame(), index), true);
  }

  drawErrors() {
    const { stations, layers } = variable();
    this.begin("Reds", [0, stations.rmse.reduce((most, each) => Math.max(most, each), 0)], layers[0].unit);
    this.drawRings();
    this.drawMarks(stations, (index) => stations.rmse[index]);
  }

  drawRings() {
    this.context.strokeStyle = "#1d2630";
    for (const ring of data.rings) {
      this.context.beginPath();
      for (const [x, y] of ring) this.context.lineTo(this.x(x), this.y(y));
      this.context.stroke();
    }
  }

  /** A mark without a value is small and hollow. */
  drawMarks(places, valueOf, square = false) {
    const { context } = this;
    const full = Math.min(Math.max(this.canvas.clientWidth / 9 / Math.sqrt(places.x.length), 1.5), 6);
    Object.assign(context, { strokeStyle: "#1d2630", lineWidth: Math.min(full / 4, 1) });
    for (const index of places.x.keys()) {
      const [x, y, value] = [this.x(places.x[index]), this.y(places.y[index]), valueOf(index)];
      const radius = Number.isFinite(value) ? full : full / 2;
      context.beginPath();
      if (square) context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      else context.arc(x, y, radius, 0, 2 * Math.PI);
      if (Number.isFinite(value)) {
        context.fillStyle = `rgb(${this.colour(value)})`;
        context.fill();
      }
      context.stroke();
    }
  }

  /** The index of the place within a few pixels of the pointer, or -1. */
  nearest(places, event) {
    let [found, least] = [-1, 8];
    for (const index of places?.x.keys() ?? []) {
      const distance = Math.hypot(this.x(places.x[index]) - event.offsetX, this.y(places.y[index]) - event.offsetY);
      if (distance < least) [found, least] = [index, distance];
    }
    return found;
  }

  /** The values under the pointer, in words. */
  describe(event) {
    const { stations, readings, layers } = variable();
    const unit = layers[0].unit;
    const values = (part, index) =>
      layers.map((layer) => `${layer.title}: ${written(layer[part].at(frame(), index), unitOf(layer))}.`).join(" ");
    const [point, station] = [this.nearest(data.points, event), this.nearest(stations, event)];
    if (point >= 0 && this !== panels.errors) return `${data.points.name[point]}. ${values("points", point)}`;
    if (station >= 0) {
      const reading = `${stations.name[station]}. Reading: ${written(readings.at(frame(), station), unit)}.`;
      const [rmse, bias] = [stations.rmse[station], stations.bias[station]].map((each) => written(each, unit));
      return stations.n[station] ? `${reading} When left out: RMSE ${rmse}, bias ${bias}.` : reading;
    }
    const column = Math.round((area.west + (event.offsetX - this.left) / this.scale - firstX) / cell.x);
    const row = Math.round((area.north - (event.offsetY - MARGIN.top) / this.scale / data.aspect - firstY) / cell.y);
    if (this === panels.errors || row < 0 || row >= rows || column < 0 || column >= columns) return "\u00a0";
    const place = [firstX + column * cell.x, firstY + row * cell.y];
    const where = place.map((value, axis) => `${data.labels[axis]} ${+value.toPrecision(7)}`).join(", ");
    return `At ${where}. ${values("grid", row * columns + column)}`;
  }
}

const panels = {
  estimate: new Panel("estimate", "readout"),
  doubt: new Panel("doubt", "readout"),
  errors: new Panel("errors", "error-readout"),
};

function showFrame() {
  const { layers, readings } = variable();
  element("time").textContent = data.stamps[frame()];
  element("readout").textContent = layers[0].grid.has(frame()) ? "" : "The map is empty at this step.";
  panels.estimate.drawLayer(layers[0], readings);
  panels.doubt.drawLayer(layers[1 + element("layer").selectedIndex]);
}

function showAll() {
  showFrame();
  panels.errors.drawErrors();
}

function showVariable() {
  element("layer").replaceChildren(...variable().layers.slice(1).map((layer) => new Option(layer.title)));
  for (const section of document.querySelectorAll("[data-variable]")) {
    section.hidden = Number(section.dataset.variable) !== element("variable").selectedIndex;
  }
  showAll();
}

function advance() {
  element("step").value = (frame() + 1) % data.stamps.length;
  showFrame();
}

let timer;
element("play").addEventListener("click", () => {
  timer = timer ? clearInterval(timer) : setInterval(advance, FRAME_MILLISECONDS);
  element("play").textContent = timer ? "Pause" : "Play";
});
element("variable").addEventListener("change", showVariable);
element("step").addEventListener("input", showFrame);
element("layer").addEventListener("change", showFrame);
element("fixed").addEventListener("change", showFrame);
addEventListener("resize", showAll);
showVariable();
