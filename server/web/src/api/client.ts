// Calls the server by the Connect protocol.

import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { signal } from "@preact/signals";
import { Trackd } from "proto/service";

type Methods = typeof Trackd.method;
export type RequestOf<Name extends keyof Methods> = MessageInitShape<Methods[Name]["input"]>;
export type ResponseOf<Name extends keyof Methods> = MessageShape<Methods[Name]["output"]>;

export class ApiError extends Error {
  constructor(
    /** As Connect spells it, such as "not_found". */
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Set by any request that is refused for lack of a session. */
export const needsLogin = signal(false);

export function isUnavailable(error: unknown): boolean {
  return error instanceof ApiError && error.code === "unavailable";
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function errorOf(response: Response): Promise<ApiError> {
  // A proxy's error page is not JSON.
  if (response.headers.get("content-type") !== "application/json")
    return new ApiError("unavailable", `the server answers with status ${response.status}`);
  const { code, message } = (await response.json()) as { code: string; message: string };
  return new ApiError(code, message);
}

/** Returns the body. Waits while the server is busy. `path` is relative to the site's root. */
export async function request(path: string, init: RequestInit = {}): Promise<Uint8Array> {
  let error;
  try {
    let response = await fetch(path, init);
    while (response.headers.get("trackd-reason") === "busy") {
      await pause(500 + Math.random() * 1000);
      response = await fetch(path, init);
    }
    if (response.ok) return new Uint8Array(await response.arrayBuffer());
    error = await errorOf(response);
  } catch (cause) {
    if (init.signal?.aborted) throw cause;
    error = new ApiError("unavailable", "the server does not answer");
  }
  if (error.code === "unauthenticated") needsLogin.value = true;
  throw error;
}

export async function call<Name extends keyof Methods>(
  name: Name,
  fields: RequestOf<Name>,
  abort?: AbortSignal,
): Promise<ResponseOf<Name>> {
  const method = Trackd.method[name];
  const input: Methods[Name]["input"] = method.input;
  const output: Methods[Name]["output"] = method.output;
  const answer = await request(`${Trackd.typeName}/${method.name}`, {
    method: "POST",
    headers: { "Content-Type": "application/proto" },
    body: toBinary(input, create(input, fields)) as Uint8Array<ArrayBuffer>,
    signal: abort,
  });
  return fromBinary(output, answer);
}
