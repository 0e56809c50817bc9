/** @import { Step } from "./types.js" */
/** @import { Plan } from "./steps.js" */
/** @import { Drawing, Node, Stage } from "./layout.js" */
import { count } from "./format.js";
import { arrange, nodeHeight, nodeWidth } from "./layout.js";
import { Icon, toneOf } from "./parts.js";
import { moveFocus } from "./route.js";
import { byUrgency, isBarrier, nameOf, stateOf, verbOf, worstOf } from "./steps.js";
import { useLayoutEffect, useMemo, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** A drawing that is too wide shrinks, but no further than this. Then it scrolls. */
const smallestZoom = 0.8;
/** With more stages than this, those without edges take one line each. */
const manyStages = 5;
/** About what fits in a node. */
const longName = 22;

/**
 * @typedef {{plan: Plan, chosen: string, choose: (id: string) => void, unfolded: Set<string>}} GraphProps
 * @typedef {GraphProps & {related: Set<string>, width: number, prefix: string, entry?: string}} Context
 */

function useWidth() {
  const ref = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [width, setWidth] = useState(Infinity);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return { ref, width };
}

/** Stages run from top to bottom, and inside each the steps from left to right. @param {GraphProps} props */
export function Graph(props) {
  const { plan, chosen, unfolded } = props;
  const { ref, width } = useWidth();
  const shape = plan.steps.map((step) => [step.id, step.change, step.status === "failed"]).join() + plan.links.length + [...unfolded].join();
  const stages = useMemo(() => arrange(plan, unfolded), [shape]);
  const prefix = useMemo(() => commonPrefix(plan.work.map((one) => one.object?.name ?? "")), [shape]);
  const step = plan.byID.get(chosen);
  const related = new Set(step && [...plan.needs(step).map((link) => link.needed.id), ...plan.users(step).map((link) => link.step.id)]);
  const size = { "--node-width": `${nodeWidth}px`, "--node-height": `${nodeHeight}px` };
  // The graph is one stop of the Tab key, at the step that matters most. The arrow keys do the rest.
  const entry = (step && !isBarrier(step) && step.id) || byUrgency(plan.work).at(0)?.id;
  const context = { ...props, related, width, prefix, entry };
  return h("div", { class: stages.length > manyStages ? "graph dense" : "graph", style: size, ref, onKeyDown: moveFocus }, stages.map((stage) => h(StageBand, { key: stage.name, stage, context })));
}

/** @param {Plan} plan @param {string[]} ids */
const stepsOf = (plan, ids) => ids.flatMap((id) => plan.byID.get(id) ?? []);

/** @param {{stage: Stage, context: Context}} props */
function StageBand({ stage, context }) {
  const steps = stepsOf(context.plan, stage.steps);
  const done = steps.filter((step) => step.status === "done").length;
  const status = worstOf(steps);
  return h("section", { class: `stage ${toneOf(status)}`, "aria-label": stage.name },
    h("h3", null, h(Icon, { of: status }), stage.name, steps.length > 1 && h("span", { class: "muted" }, done > 0 && done < steps.length ? `${done} of ${count(steps.length, "step")}` : count(steps.length, "step"))),
    h("div", { class: "nodes" },
      stage.drawings.map((drawing) => h(Picture, { key: drawing.nodes[0].id, drawing, context })),
      stage.loose.length > 0 && h("div", { class: "loose" }, stage.loose.map((node) => h(NodeButton, { key: node.id, node, context })))));
}

/** @param {{drawing: Drawing, context: Context}} props */
function Picture({ drawing, context }) {
  const { width, height, nodes, arrows } = drawing;
  const gutter = 32;
  const zoom = Math.max(smallestZoom, Math.min(1, (context.width - gutter) / width));
  // A chain, such as Helm's hooks make, wraps like text instead of running off the page.
  if (drawing.chain && zoom < 0.95) return h("div", { class: "chain" }, nodes.map((node) => h(NodeButton, { key: node.id, node, context })));
  const chosen = nodes.find((node) => node.id === context.chosen || node.steps.includes(context.chosen))?.id;
  return h("div", { class: "drawing", style: { width: `${width}px`, height: `${height}px`, zoom: String(zoom) } },
    h("svg", { width, height, "aria-hidden": "true" }, arrows.map(({ from, to, path }) => h("path", { d: path, class: from === chosen || to === chosen ? "lit" : "" }))),
    nodes.map((node) => h(NodeButton, { key: node.id, node, context })));
}

/** @param {Step[]} steps */
export function groupName(steps) {
  return steps[0].change === "unchanged" ? `${steps.length} unchanged objects` : count(steps.length, steps[0].object?.kind.replace("CustomResourceDefinition", "CRD") ?? "step");
}

/** @param {Step[]} steps */
function groupState(steps) {
  const worst = worstOf(steps);
  if (worst === "pending") return [...new Set(steps.map(verbOf))].join(", ");
  const states = new Set(steps.map((step) => stateOf(step).replace(/ \d.*/, "")));
  return states.size === 1 || worst === "done" ? [...states].join(", ") : `${steps.filter((step) => step.status === worst).length} ${worst}`;
}

/** @param {{node: Node, context: Context}} props */
function NodeButton({ node, context }) {
  const steps = stepsOf(context.plan, node.steps);
  const [step] = steps;
  const folded = steps.length > 1;
  const status = worstOf(steps);
  const name = folded ? groupName(steps) : nameOf(step);
  const state = folded ? groupState(steps) : stateOf(step);
  const marks = { folded, gate: isBarrier(step), same: step.change === "unchanged", related: node.steps.some((id) => context.related.has(id)) };
  const tag = step.action === "hook" ? "hook" : steps.every((one) => one.early) && "early";
  return h("button", {
    class: ["node", toneOf(status), ...Object.entries(marks).flatMap(([mark, on]) => (on ? mark : []))].join(" "),
    style: { "--x": `${node.x}px`, "--y": `${node.y}px` },
    title: name, "data-item": true, "data-verb": verbOf(step), tabIndex: node.steps.includes(context.entry ?? "") ? 0 : -1,
    "aria-pressed": node.id === context.chosen || node.steps.includes(context.chosen), onClick: () => context.choose(node.id === context.chosen ? "" : node.id),
  },
  h(Icon, { of: status }),
  h("span", { class: "title" }, folded || !step.object ? h("span", { class: folded ? "clip" : "" }, name) : h(Name, { name: step.object.name, prefix: context.prefix }), tag && h("span", { class: `tag ${tag}` }, tag)),
  step.object && h("span", { class: "sub" }, !folded && h("span", { class: "clip" }, step.object.kind), h("span", { class: "state" }, state)));
}

/** The longest start, up to a dash, that most names share: in a chart, the release's name. @param {string[]} names */
function commonPrefix(names) {
  const starts = names.flatMap((name) => [...name.matchAll(/-/g)].map((dash) => name.slice(0, dash.index)));
  const common = [...Map.groupBy(starts, (start) => start)].filter(([, all]) => all.length > Math.max(2, names.length / 2));
  return common.map(([start]) => start).sort((a, b) => b.length - a.length)[0] ?? "";
}

/** A long name loses what it shares with the others, and then its middle. On a phone it wraps instead. @param {{name: string, prefix: string}} props */
function Name({ name, prefix }) {
  const shared = name.length > longName && name.startsWith(prefix + "-") ? prefix : "";
  const text = name.slice(shared.length);
  const cut = Math.max(0, text.length - 8);
  return h("span", { class: "ends" }, shared && h("span", { class: "shared" }, shared), h("span", { class: "clip" }, text.slice(0, cut)), h("span", null, text.slice(cut)));
}
