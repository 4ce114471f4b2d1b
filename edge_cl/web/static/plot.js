// Canvas basics: axes with units, and heat maps.

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`);

/** A ramp through `stops`, as 256 [r, g, b]. */
export function ramp(stops) {
  return Array.from({ length: 256 }, (_, shade) => {
    const place = (shade / 256) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(place));
    return from.map((start, channel) => Math.round(start + (to[channel] - start) * (place % 1)));
  });
}

const HEAT = ramp([[8, 13, 20], [24, 62, 110], [28, 150, 165], [110, 225, 160], [252, 240, 150]]);

/** A cleared context in CSS pixels, with the size. `null` while the canvas is not shown. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!width) return null;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

function ticks({ low, high, unit }, most) {
  const rough = Math.max((high - low) / most, unit === "bin" || unit === "gate" ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => +((first + index) * step).toPrecision(6));
}

export const MARGIN = { left: 42, right: 8, top: 7, bottom: 32 };

/** Draws axes `{name, unit, low, high}`, and calls `paint({x, y, left, …})` clipped to them. */
export function plot({ pen, height: fullHeight }, from, to, across, up, paint) {
  const left = from + MARGIN.left, width = to - MARGIN.right - left;
  const top = MARGIN.top, height = fullHeight - MARGIN.bottom - top;
  const x = (value) => left + (width * (value - across.low)) / (across.high - across.low);
  const y = (value) => top + (height * (up.high - value)) / (up.high - up.low);
  const number = (value) => String(value).replace("-", "−");
  pen.fillStyle = colour("well");
  pen.fillRect(left, top, width, height);
  const write = (text, atX, atY, textAlign) => {
    Object.assign(pen, { fillStyle: colour("quiet"), textAlign }).fillText(text, atX, atY);
  };
  const grid = new Path2D();
  for (const value of ticks(across, Math.min(10, width / 38))) {
    grid.rect(Math.round(x(value)), top, 1, height);
    write(number(value), x(value), top + height + 10, "center");
  }
  for (const value of ticks(up, height / 24)) {
    grid.rect(left, Math.round(y(value)), width, 1);
    write(number(value), left - 6, y(value), "right");
  }
  write(`${across.name} (${across.unit})`, left + width / 2, fullHeight - 7, "center");
  pen.save();
  pen.rotate(-Math.PI / 2);
  write(`${up.name} (${up.unit})`, -top - height / 2, from + 6, "center");
  pen.restore();

  pen.save();
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  paint({ x, y, left, top, width, height });
  pen.restore();
  pen.fillStyle = "#8fa1b318";
  pen.fill(grid);
}

const scratch = document.createElement("canvas");

/** Stretches a heat map over a box. `share(column, row)` is from 0 to 1, and row 0 is lowest. */
export function heat(pen, columns, rows, share, { left, top, width, height }) {
  const image = new ImageData(columns, rows);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++, at += 4) {
      const shade = Math.round(255 * share(column, rows - 1 - row));
      image.data.set(HEAT[Math.max(0, Math.min(255, shade || 0))], at);
      image.data[at + 3] = 255;
    }
  }
  Object.assign(scratch, { width: columns, height: rows });
  scratch.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(scratch, left, top, width, height);
}
