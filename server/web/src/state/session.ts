import { computed, signal } from "@preact/signals";
import { Role } from "proto/model";
import type { HelloResponse } from "proto/service";

import { ApiError, call, isUnavailable, needsLogin, pause, request } from "../api/client";
import { serverIsAway, startWatching } from "./changes";

/** Set once the server has accepted this browser. */
export const hello = signal<HelloResponse>();
export const startError = signal<Error>();
export const canWrite = computed(() => (hello.value?.role ?? Role.READ) >= Role.WRITE);

export async function start(): Promise<void> {
  try {
    const [greeting, newest] = await Promise.all([
      call("hello", {}),
      call("listExperiments", { pageSize: 1 }),
    ]);
    serverIsAway.value = needsLogin.value = false;
    hello.value = greeting;
    startWatching(newest.revision);
  } catch (error) {
    if (needsLogin.value) return;
    serverIsAway.value = isUnavailable(error);
    if (serverIsAway.value) return pause(1000).then(start);
    startError.value = error as Error;
  }
}

export async function logIn(token: string): Promise<void> {
  if (!/^[\w-]+$/.test(token))
    throw new ApiError("unauthenticated", 'that is not a token; one begins with "trackd_"');
  await request("login", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  await start();
}

export async function logOut(): Promise<void> {
  await request("logout", { method: "POST" });
  location.reload();
}
