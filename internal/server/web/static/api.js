/** @import { AppID, Fault } from "./types.js" */
import { useEffect, useMemo, useState } from "./vendor/hooks.js";

const tokenKey = "foresail-token";
const retryMillis = 2000;
/** The server sends something every three seconds, and may take eight for the first. */
const silenceMillis = 12000;

/** An answer of the server that is not the one asked for. */
export class Refusal extends Error {
  /** @param {{error: string, code: number}} fault */
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

/** Moves the launch token out of the address, so that a copied link does not hold it. */
export function keepLaunchToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem(tokenKey, token);
    history.replaceState(null, "", location.pathname + location.search);
  }
}

/** @param {AppID} id */
export const pathOf = ({ kind, namespace, name }) => "/apps/" + [kind, namespace, name].map(encodeURIComponent).join("/");

/** @param {{namespace: string, name: string}} id */
export const setPath = ({ namespace, name }) => "/sets/" + [namespace, name].map(encodeURIComponent).join("/");

/** Whether an action was refused because it is no longer the one that was shown. @param {unknown} error */
export const hasChanged = (error) => error instanceof Refusal && error.code === 412;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Refusal ? error.message : "The server cannot be reached.");

let shownUser = "";

/** From now on, the server refuses this page's requests if the browser's cookie is another user's. */
export const actAs = (user = "") => void (shownUser = user);

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const token = localStorage.getItem(tokenKey);
  const headers = { "Foresail-User": encodeURIComponent(shownUser), ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch("/api" + path, { ...options, headers });
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  if (!response.ok) throw new Refusal(await response.json().catch(() => ({ error: `The server answered ${response.status}.`, code: response.status })));
  return response;
}

/**
 * @template T
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(method, path, body) {
  return (await send(path, { method, body: body && JSON.stringify(body) })).json();
}

/**
 * It gives up on a connection that has gone silent.
 * @param {string} path @param {AbortSignal} stop @param {(message: any) => void} receive
 */
async function readStream(path, stop, receive) {
  const silence = new AbortController();
  const expect = () => setTimeout(() => silence.abort(), silenceMillis);
  let timer = expect();
  try {
    const reader = (await send(path, { signal: AbortSignal.any([stop, silence.signal]) })).body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; (chunk = await reader?.read())?.value; ) {
      clearTimeout(timer);
      timer = expect();
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const message of lines.map((line) => JSON.parse(line))) {
        if (message.error) throw new Refusal(message);
        receive(message);
      }
    }
  } catch (error) {
    throw silence.signal.aborted ? new Refusal({ error: "The server has gone silent.", code: 0 }) : error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Follows a stream while the tab is visible, and connects again when it breaks. It returns why it is not live, if it is not.
 * @template T
 * @param {string} path @param {(message: T, first: boolean) => void} receive
 */
export function useStream(path, receive) {
  const [fault, setFault] = useState(/** @type {Fault | null} */ (null));
  const [hidden, setHidden] = useState(false);
  useListener("visibilitychange", () => setHidden(document.hidden));
  const report = (/** @type {string} */ message, code = 0) => setFault((old) =>
    (message ? { message, code, final: code === 403 || code === 404, since: old?.since ?? new Date() } : null));
  useEffect(() => {
    const stop = new AbortController();
    (async () => {
      while (!hidden && !stop.signal.aborted) {
        let first = true, stale = "";
        await readStream(path, stop.signal, (message) => {
          const beat = "stale" in message;
          if (beat) stale = message.stale;
          else receive(message, first);
          first &&= beat;
          if (stale || !first) report(stale); // a new connection is live only once it has brought content
        }).catch((error) => stop.signal.aborted || report(messageOf(error), error.code));
        await new Promise((resolve) => setTimeout(resolve, retryMillis));
      }
    })();
    return () => stop.abort();
  }, [path, hidden]);
  return fault;
}

/**
 * Follows a page whose messages hold the parts that have changed. Late parts outlast a new connection's first message.
 * @template T @param {string} path @param {(keyof T)[]} late
 */
export function useParts(path, late = []) {
  const [page, setPage] = useState(/** @type {Partial<T>} */ ({}));
  const fault = useStream(path, (/** @type {Partial<T>} */ update, first) => setPage((old) =>
    ({ ...(first ? Object.fromEntries(late.map((name) => [name, old[name]])) : old), ...update })));
  return { page, fault };
}

/**
 * Asks once, and again when a dependency changes. From then on it is busy, and keeps the last value.
 * @template T
 * @param {() => Promise<T>} ask @param {unknown[]} dependencies
 */
export function useAnswer(ask, dependencies) {
  const question = useMemo(() => ({}), dependencies);
  const [answer, setAnswer] = useState(/** @type {{value?: T, error?: string, question?: object}} */ ({}));
  useEffect(() => {
    let wanted = true;
    ask().then(
      (value) => wanted && setAnswer({ value, question }),
      (error) => wanted && setAnswer({ error: messageOf(error), question }),
    );
    return () => void (wanted = false);
  }, [question]);
  const busy = answer.question !== question;
  return { value: answer.value, error: busy ? undefined : answer.error, busy };
}

/** @param {string} type @param {(event: Event) => void} listener */
export function useListener(type, listener) {
  useEffect(() => {
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, [type]);
}
