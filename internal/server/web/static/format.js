/** @import { Key, Operation } from "./types.js" */

/** @param {Key} key */
export const keyName = (key) => `${key.kind}/${key.name}`;

/** @param {Key} key */
export const keyID = (key) => [key.group, key.kind, key.namespace, key.name].join("/");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString("en")} ${n === 1 ? noun : noun.replace(/([^aeiou])y$/, "$1ie").replace(/(ss|ch|x)$/, "$1e").replace(/s$/, "") + "s"}`;

/** Cuts commit ids and digests, and leaves versions whole. */
export const shortRevision = (revision = "") => revision.replace(/(?:sha256:)?([0-9a-f]{7})[0-9a-f]{14,}/g, "$1").replaceAll(",", ", ");

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.round(millis / 1000);
  if (millis < 1000) return `${Math.max(0, Math.round(millis))} ms`;
  if (seconds < 10) return `${(millis / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** How long something took, or has taken so far. @param {{startedAt?: string, finishedAt?: string}} span */
export const elapsed = ({ startedAt, finishedAt }) => (startedAt ? (finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt) : 0);

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** As in "Sync failed". @param {Operation} op */
export const headline = (op) => `${op.dryRun ? "Dry run" : op.selection ? "Selective sync" : capital(op.kind)} ${op.outcome.toLowerCase()}`;

/** A condition comes as its type and its message. @param {string} condition */
export const isWarning = (condition) => /^\w+Warning:/.test(condition);
