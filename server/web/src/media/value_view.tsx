import { useEffect, useMemo } from "preact/hooks";
import { type Array as StoredArray, type Table_Cell, type Value, ValueKind } from "proto/values";

import { formatNumber } from "../logic/format";
import { Empty, Table } from "../ui/basics";
import { Markdown } from "../ui/markdown";

// Browsers recognise the actual format within each kind. With a type, a file never becomes HTML.
const TYPES = { image: "image/png", audio: "audio/wav", video: "video/mp4" };

function File(props: { bytes: Uint8Array; kind: keyof typeof TYPES; label: string }) {
  const { bytes, label } = props;
  const kind = String.fromCharCode(...bytes.slice(0, 4)) === "GIF8" ? "image" : props.kind;
  const src = useMemo(
    () => URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>], { type: TYPES[kind] })),
    [bytes],
  );
  useEffect(() => () => URL.revokeObjectURL(src), [src]);
  if (kind === "image") return <img src={src} alt={label} />;
  const Player = kind;
  return <Player src={src} controls aria-label={label} />;
}

function rowsOf({ type, shape, data }: StoredArray): number[][] {
  const Numbers = type === "float32" ? Float32Array : Float64Array;
  const numbers = new Numbers(data.slice().buffer);
  const [count = 0, width = 0] = shape.map(Number);
  return Array.from({ length: count }, (_, i) => [...numbers.subarray(i * width, (i + 1) * width)]);
}

function Histogram({ array, color }: { array: StoredArray; color: string }) {
  const buckets = rowsOf(array).filter(([, , count]) => count);
  const [low = 0, high = 0] = [buckets[0]?.[0], buckets.at(-1)?.[1]];
  const span = high - low || 1;
  // Buckets may differ in width, so a bar's area is its count.
  const bars = buckets.map(([left = 0, right = 0, count = 0]) => {
    const width = Math.max((right - left) / span, 0.004);
    return { left, right, count, width, density: count / width };
  });
  const tallest = Math.max(...bars.map(({ density }) => density));
  return (
    <>
      <svg
        class="histogram"
        viewBox="0 0 1 1"
        preserveAspectRatio="none"
        role="img"
        aria-label="Histogram"
        fill={color}
      >
        {bars.map(({ left, right, count, width, density }) => (
          <rect x={(left - low) / span} y={1 - density / tallest} width={width} height="1">
            <title>{`${formatNumber(left)} to ${formatNumber(right)}: ${count}`}</title>
          </rect>
        ))}
      </svg>
      <div class="ends muted">
        {[low, (low + high) / 2, high].map((value) => (
          <span>{formatNumber(value, 3)}</span>
        ))}
      </div>
    </>
  );
}

function TableCell({ cell: { content }, column }: { cell: Table_Cell; column: string }) {
  if (content.case === "image") return <File bytes={content.value} kind="image" label={column} />;
  return (
    <>{content.case === "number" ? formatNumber(content.value, 6) : content.value?.toString()}</>
  );
}

export function ValueView({ value, name, color }: { value: Value; name: string; color: string }) {
  const { kind, files, captions, texts, table, array } = value;
  const gallery = (fileKind: keyof typeof TYPES) => (
    <div class="gallery">
      {files.map((bytes, i) => (
        <div key={i}>
          <File bytes={bytes} kind={fileKind} label={`${name} at step ${value.step}`} />
          {captions[i] && <p>{captions[i]}</p>}
        </div>
      ))}
    </div>
  );
  if (kind === ValueKind.IMAGE) return gallery("image");
  if (kind === ValueKind.AUDIO) return gallery("audio");
  if (kind === ValueKind.VIDEO) return gallery("video");
  if (kind === ValueKind.HISTOGRAM && array) return <Histogram array={array} color={color} />;
  if (kind === ValueKind.TEXT) {
    return (
      <div class="texts" tabIndex={0}>
        {texts.map((text) => (
          <Markdown text={text} />
        ))}
      </div>
    );
  }
  if (table) {
    const { columns, cells } = table;
    const rows = Array.from({ length: cells.length / (columns.length || 1) }, (_, row) =>
      cells
        .slice(row * columns.length, (row + 1) * columns.length)
        .map((cell, i) => <TableCell cell={cell} column={columns[i] ?? ""} />),
    );
    return <Table label={name} heads={columns} rows={rows} />;
  }
  return (
    <Empty>
      {`${array?.type} values of shape (${array?.shape.join(", ")}). `}
      {kind === ValueKind.ARRAY ? "Python can read them." : "TensorBoard shows them."}
    </Empty>
  );
}
