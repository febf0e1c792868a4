import { useState } from "preact/hooks";

import { loginLinkFailed } from "../state/router";
import { logIn } from "../state/session";
import { Code, ErrorText } from "../ui/basics";
import { Frame } from "../ui/frame";

export function LoginPage() {
  const [token, setToken] = useState("");
  const [error, setError] = useState<Error>();
  const submit = (event: Event) => {
    event.preventDefault();
    logIn(token.trim()).catch(setError);
  };
  return (
    <Frame title="Log in">
      <form class="panel narrow" onSubmit={submit}>
        {loginLinkFailed && <p class="error">That link has been used, or is too old.</p>}
        <p>This command prints a link that logs you in:</p>
        <Code text="track ui" />
        <label>
          Or paste a token
          <input
            type="password"
            autocomplete="off"
            placeholder="trackd_…"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        <ErrorText error={error} />
        <button class="primary">Log in</button>
      </form>
    </Frame>
  );
}
