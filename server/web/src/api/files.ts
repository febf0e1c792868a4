import { call, request } from "./client";

export type TreeKind = "checkpoint" | "code" | "diff";

const TREE_FIELDS = {
  checkpoint: "checkpointId",
  code: "codeOfWriter",
  diff: "diffOfWriter",
} as const;

export function listFiles(kind: TreeKind, id: string, abort: AbortSignal) {
  return call("listFiles", { tree: { case: TREE_FIELDS[kind], value: id } }, abort);
}

/** A path is bytes, and need not be UTF-8. */
export function fileAddress(kind: TreeKind | "log", id: string, path: Uint8Array): string {
  const encoded = Array.from(path, (byte) => {
    const character = String.fromCharCode(byte);
    return /[\w./-]/.test(character) ? character : `%${byte.toString(16).padStart(2, "0")}`;
  });
  return `files/${kind}/${id}/${encoded.join("")}`;
}

export function toText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

const MOST_SHOWN_BYTES = 1 << 20;

/** Undefined if the file is too large to show, is not text, or is a link. */
export async function readText(
  kind: TreeKind,
  id: string,
  file: { path: Uint8Array; size: bigint; linkTarget: Uint8Array },
  abort: AbortSignal,
): Promise<string | undefined> {
  if (file.size > MOST_SHOWN_BYTES || file.linkTarget.length > 0) return undefined;
  const bytes = await request(fileAddress(kind, id, file.path), { signal: abort });
  return bytes.includes(0) ? undefined : toText(bytes);
}
