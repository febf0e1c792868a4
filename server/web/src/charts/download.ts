import type { Line } from "../logic/lines";
import { themeColor } from "../state/appearance";

const MOST_IN_LEGEND = 12;

export function download(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves a plot's canvas with a title above it and a legend below it. */
export function downloadImage(
  title: string,
  axis: string,
  plot: HTMLCanvasElement,
  lines: readonly Line[],
): void {
  const legend = lines.length <= MOST_IN_LEGEND ? lines : [];
  const [width, height] = [plot.width / devicePixelRatio, plot.height / devicePixelRatio];
  const canvas = document.createElement("canvas");
  canvas.width = plot.width;
  canvas.height = (height + 44 + 18 * legend.length) * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) return;
  context.fillStyle = themeColor("surface");
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.drawImage(plot, 0, 30, width, height);
  context.fillStyle = themeColor("text");
  context.font = "600 13px system-ui, sans-serif";
  context.fillText(`${title} over ${axis}`, 12, 20);
  context.font = "12px system-ui, sans-serif";
  context.lineWidth = 2;
  legend.forEach(({ label, color, isDashed }, i) => {
    const y = height + 44 + 18 * i;
    context.strokeStyle = color;
    context.setLineDash(isDashed ? [5, 3] : []);
    context.stroke(new Path2D(`M12 ${y}h21`));
    context.fillText(label, 40, y + 4);
  });
  canvas.toBlob((image) => image && download(`${title}.png`, image));
}
