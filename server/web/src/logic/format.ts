/** As Python would print it, to at most `digits` significant digits. Whole numbers stay whole. */
export function formatNumber(value: number, digits = 4): string {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e15) return String(value);
  if (size >= 10 ** digits && size < 1e9) return value.toFixed(0);
  const rounded = Number(value.toPrecision(digits));
  return size < 1e-3 || size >= 1e9 ? rounded.toExponential() : String(rounded);
}

const UNITS = [
  [1e12, "T"],
  [1e9, "B"],
  [1e6, "M"],
  [1e3, "k"],
] as const;

/** Short labels for an axis, as long as they are exact. */
export function formatTick(value: number): string {
  const size = Math.abs(value);
  const unit = size < 1e15 ? UNITS.find(([least]) => size >= least) : undefined;
  const scaled = unit && formatNumber(value / unit[0], 12);
  return unit && scaled && scaled.length <= 6 ? scaled + unit[1] : formatNumber(value, 12);
}

export function formatDuration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
  return `${Math.floor(whole / 86400)}d ${Math.floor(whole / 3600) % 24}h`;
}

export function formatAge(seconds: number): string {
  return seconds < 10 ? "just now" : `${formatDuration(seconds).split(" ")[0]} ago`;
}

/** In the browser's time zone. */
export function formatTime(secondsSinceEpoch: number): string {
  return new Date(secondsSinceEpoch * 1000).toLocaleString("sv");
}

export function formatSize(bytes: number | bigint): string {
  const power = Math.min(Math.floor(Math.log2(Number(bytes) || 1) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${formatNumber(Number(bytes) / 1024 ** power, 3)} ${unit}`;
}

export function counted(count: number | bigint, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${Number(count) === 1 ? "" : "s"}`;
}
