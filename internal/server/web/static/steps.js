// What can be read from the steps of a plan.

/** @import { Edge, Step } from "./types.js" */
import { duration, elapsed, keyName } from "./format.js";

/** @param {Step} step */
export const nameOf = (step) => (step.object ? keyName(step.object) : step.title ?? step.id);

/** @param {Step} step */
export const isBarrier = (step) => step.action === "barrier";

/** A barrier between waves is drawn as the gap between them. @param {Step} step */
export const endsStage = (step) => isBarrier(step) && (step.needs ?? []).every((edge) => edge.cause === "wave");

/** @param {{status: string}} step */
export const isActive = (step) => step.status === "running" || step.status === "waiting";

/** @param {Step} step */
export function stageOf(step) {
  const phase = step.action === "delete" && step.phase === "Sync" ? "Prune" : step.phase.replace("Cleanup", "Clean-up");
  return step.wave && phase !== "Prune" ? `${phase} wave ${step.wave}` : phase;
}

/** @type {Record<string, string>} */
const verbs = {
  hook: "run", "await-secret": "wait for values", await: "wait for health", barrier: "wait", "settle-hook": "save result",
  "stop-hook": "stop", "delete-hook": "delete", "expire-hook": "set TTL", restore: "restore",
};

/** @type {Record<string, string>} */
const results = { "await-secret": "current", await: "ready", "settle-hook": "result saved", "delete-hook": "deleted", "expire-hook": "TTL set" };

/** What a step is meant to do. @param {Step} step */
export const verbOf = (step) => (step.action === "apply" ? step.change ?? "apply" : stageOf(step) === "Prune" ? "prune" : verbs[step.action] ?? step.action);

/** How a step stands, in a word or two. @param {Step} step */
export function stateOf(step) {
  const took = elapsed(step) >= 1000 && (step.finishedAt || isActive(step)) ? ` ${duration(elapsed(step))}` : "";
  if (step.status === "pending") return verbOf(step);
  if (step.action === "restore" && !isActive(step)) return step.effect === "restored" ? "put back" : step.status === "done" && !step.effect ? "nothing to put back" : "not put back";
  if (step.status === "stopped") return step.startedAt ? "stopped" : "not run";
  return (step.status === "done" ? step.effect ?? results[step.action] ?? "done" : step.status) + took;
}

const worstFirst = ["failed", "unknown", "waiting", "running", "pending", "stopped", "done"];

/** @param {Step[]} steps */
export const byUrgency = (steps) => steps.toSorted((a, b) => worstFirst.indexOf(a.status) - worstFirst.indexOf(b.status));

/** @param {Step[]} steps */
export const worstOf = (steps) => worstFirst.find((status) => steps.some((step) => step.status === status)) ?? "done";

/** @param {Edge} edge @param {Step} needed */
export const isMet = (edge, needed) => needed.status === "done" || (edge.until === "applied" && !!needed.effect);

/** @type {Record<string, string>} */
const changes = { created: "create", updated: "update", recreated: "recreate" };

/** A retry finds an object unchanged that the attempt before it wrote. @param {Step} step */
const asFirstPlanned = (step) => (step.change === "unchanged" ? { ...step, change: changes[step.effect ?? ""] ?? step.change } : step);

/** The steps of a plan, with their edges in both directions. */
export class Plan {
  /** @param {Step[] | null | undefined} steps */
  constructor(steps) {
    this.steps = (steps ?? []).map(asFirstPlanned);
    this.work = this.steps.filter((step) => !isBarrier(step));
    this.byID = new Map(this.steps.map((step) => [step.id, step]));
    this.links = this.steps.flatMap((step) => (step.needs ?? []).flatMap((edge) => {
      const needed = this.byID.get(edge.step);
      return needed ? [{ step, edge, needed }] : [];
    }));
    this.inward = Map.groupBy(this.links, (link) => link.step.id);
    this.outward = Map.groupBy(this.links, (link) => link.needed.id);
  }

  /** @param {Step} step */
  needs(step) {
    return this.inward.get(step.id) ?? [];
  }

  /** The edges of the steps that come later because of this one, not because of their wave. @param {Step} step */
  users(step) {
    return (this.outward.get(step.id) ?? []).filter(({ edge }) => edge.cause !== "wave");
  }

  /** The unfinished steps at the far end of what holds one back. @param {Step} step */
  blockers(step) {
    const reached = new Set([step]);
    for (const held of reached) {
      if (held.startedAt) continue;
      for (const { edge, needed } of this.needs(held)) if (!isMet(edge, needed)) reached.add(needed);
    }
    return [...reached].filter((other) => other !== step && other.startedAt && !isBarrier(other));
  }
}
