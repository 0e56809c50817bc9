// Who is signed in. All of a browser's tabs share one cookie, so each must learn of what the others do.

/** @import { Session } from "./types.js" */
import { actAs, call, messageOf, useListener } from "./api.js";
import { Notice } from "./parts.js";
import { useEffect, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

const retryMillis = 2000;
const tabs = new BroadcastChannel("foresail-session");

/** While the server cannot be asked, the last answer stands. */
export function useSession() {
  const [asked, setAsked] = useState(0);
  const [answer, setAnswer] = useState(/** @type {{session?: Session, error?: string}} */ ({}));
  const reload = () => setAsked((n) => n + 1);
  tabs.onmessage = reload;
  useListener("signedout", reload);
  useListener("focus", reload);
  useListener("pageshow", (event) => /** @type {PageTransitionEvent} */ (event).persisted && reload());
  useEffect(() => {
    let wanted = true;
    /** @type {Promise<Session>} */ (call("GET", "/session")).then((session) => {
      if (!wanted) return;
      actAs(session.shared ? session.user : undefined);
      setAnswer({ session });
    }, (refusal) => {
      if (wanted) setAnswer((old) => (old.session ? old : { error: messageOf(refusal) }));
      setTimeout(() => wanted && reload(), retryMillis);
    });
    return () => void (wanted = false);
  }, [asked]);
  // This includes the first answer, as single sign-on and the server's sign-out come back to a new page.
  useEffect(() => void (answer.session && tabs.postMessage("")), [!answer.session, answer.session?.user]);
  return { ...answer, reload };
}

/** @param {{session: Session, reload: () => void, fail: (reason: string) => void}} props */
export function SignOut({ session, reload, fail }) {
  if (session.gated) return h("a", { id: "sign-out", href: "/auth/logout", "data-leaves": true }, "Sign out");
  const onClick = () => {
    fail("");
    call("DELETE", "/session").then(reload, (refusal) => fail(messageOf(refusal)));
  };
  return h("button", { class: "quiet", id: "sign-out", onClick }, "Sign out");
}

/** @param {{reason: string}} props */
export function SignOutFailure({ reason }) {
  return h(Notice, { of: "error" }, `You are still signed in: the sign-out failed. ${reason}`);
}
