/** @import { Session } from "./types.js" */
import { keepLaunchToken, useListener } from "./api.js";
import { AppPage } from "./app.js";
import { ListPage } from "./list.js";
import { Empty } from "./parts.js";
import { followLink } from "./route.js";
import { SetPage, SetsPage } from "./sets.js";
import { SignOut, SignOutFailure, useSession } from "./session.js";
import { AccountSignIn, SignIn } from "./signin.js";
import { useState } from "./vendor/hooks.js";
import { Fragment, h, render } from "./vendor/preact.js";

const themeKey = "foresail-theme";

function ThemeButton() {
  const [theme, setTheme] = useState(localStorage.getItem(themeKey) ?? "auto");
  document.documentElement.dataset.theme = theme;
  const onClick = () => {
    const next = { auto: "light", light: "dark" }[theme] ?? "auto";
    localStorage.setItem(themeKey, next);
    setTheme(next);
  };
  return h("button", { class: "quiet", id: "theme", onClick }, `Theme: ${theme}`);
}

/** @param {{session?: Session, reload: () => void, fail: (reason: string) => void}} props */
function Bar({ session, reload, fail }) {
  return h("header", { class: "bar" },
    h("a", { class: "brand", href: "/" }, h("img", { src: "/static/icon.svg", alt: "", width: 24, height: 24 }), "Foresail"),
    h("span", { class: "muted grow clip", title: session?.version }, session?.cluster?.replace("https://", "")),
    session?.shared && h("span", { class: "muted clip", id: "user" }, session.user),
    session?.anonymous && h("a", { id: "sign-in", href: "/login" }, "Sign in"),
    session?.shared && session.user && !session.anonymous && h(SignOut, { session, reload, fail }),
    h(ThemeButton, null));
}

/** @param {Session} session @param {() => void} reload */
function currentPage(session, reload) {
  if (!session.user || location.pathname === "/login") return h(session.gated ? AccountSignIn : SignIn, { session, reload });
  const [, root, kind, namespace, name] = location.pathname.split("/");
  if (!root) return h(ListPage, null);
  if (root === "sets") return namespace ? h(SetPage, { key: location.pathname, namespace: kind, name: namespace }) : h(SetsPage, null);
  if (!name) return h(Empty, { title: "There is no such page" });
  return h(AppPage, { key: location.pathname, id: { kind, namespace, name } });
}

function Root() {
  const [, setAddress] = useState("");
  const { session, error, reload } = useSession();
  const [failure, setFailure] = useState({ user: "", reason: "" });
  const fail = (/** @type {string} */ reason) => setFailure({ user: session?.user ?? "", reason });
  useListener("popstate", () => setAddress(location.href));
  useListener("hashchange", () => {
    keepLaunchToken();
    reload();
  });
  return h(Fragment, null,
    h(Bar, { session, reload, fail }),
    // Nothing that one user was shown stays for the next.
    h("main", { key: session?.user },
      failure.reason && failure.user === session?.user && h(SignOutFailure, failure),
      error ? h(Empty, { title: error }) : session && currentPage(session, reload)));
}

keepLaunchToken();
addEventListener("click", followLink);
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLElement && !(event.target instanceof HTMLInputElement) && !document.querySelector("dialog")) {
    event.preventDefault();
    search.focus();
  }
});
render(h(Root, null), document.body);
