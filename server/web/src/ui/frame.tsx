import type { ComponentChildren } from "preact";

import { needsLogin } from "../api/client";
import { changeEach } from "../state/actions";
import { projectAddress } from "../state/router";
import { canWrite, hello, logOut } from "../state/session";
import { usePage } from "./hooks";

/** The bar at the top of every page, and the page below it. */
export function Frame(props: {
  title: string;
  /** The project that the page belongs to, if it is one. */
  project?: string;
  isProject?: boolean;
  beside?: ComponentChildren;
  children: ComponentChildren;
}) {
  const { title, project } = props;
  usePage(title, project ?? "");
  const user = needsLogin.value ? "" : hello.value?.tokenName;
  return (
    <>
      <header class="top">
        <a class="brand" href=".">
          <img src="assets/icon.svg" alt="" />
          trackd
        </a>
        {project && !props.isProject && (
          <a class="crumb" href={projectAddress(project)}>
            {project}
          </a>
        )}
        <h1 class="crumb" title={title}>
          {title}
        </h1>
        {props.beside}
        <span class="grow" />
        {user && (
          <>
            <span class="muted user">{canWrite.value ? user : `${user} (read only)`}</span>
            <button onClick={() => void changeEach([user], logOut)}>Log out</button>
          </>
        )}
      </header>
      <main>{props.children}</main>
    </>
  );
}
