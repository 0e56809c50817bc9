/** @import { ComponentChildren } from "./vendor/preact.js" */
import { hasChanged, messageOf } from "./api.js";
import { inputOf, Notice } from "./parts.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/**
 * @typedef {object} DialogProps
 * @property {string} title @property {string} action @property {string} tone @property {boolean} ready
 * @property {() => Promise<unknown>} act
 * @property {() => void} close
 * @property {() => void} [cancel] Stops an action that is under way. Without it, that cannot be cancelled.
 * @property {() => void} [renew] Shows what the action would do now, after it was refused because that had changed.
 * @property {string} [size] @property {ComponentChildren} [options] @property {ComponentChildren} [children]
 * @property {boolean} [over] Nothing is left to confirm or cancel.
 */

/** A question with one action. It stays open if the server refuses that, or if the action returns `stay`. @param {DialogProps} props */
export function Dialog({ title, action, tone, ready, act, close, cancel, renew, size, options, over, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [{ busy, error, changed }, setState] = useState({ busy: false, error: "", changed: false });
  useLayoutEffect(() => ref.current?.showModal(), []);
  const dismiss = () => ref.current?.close("dismissed"); // unlike removing it, this gives the focus back
  const confirm = () => {
    setState({ busy: true, error: "", changed: false });
    act().then((result) => (result === stay ? setState({ busy: false, error: "", changed: false }) : dismiss()), (refusal) => {
      setState({ busy: false, error: messageOf(refusal), changed: hasChanged(refusal) });
      if (hasChanged(refusal)) renew?.();
    });
  };
  const leave = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (busy) cancel?.();
    else dismiss();
  };
  const onClose = () => {
    if (busy && !ref.current?.returnValue) cancel?.(); // a second Escape cannot be held back
    close();
  };
  return h("dialog", { ref, class: size, "aria-labelledby": "dialog-title", onCancel: leave, onClose },
    h("h2", { id: "dialog-title" }, title),
    changed && h(Notice, { of: "warning" }, `Nothing was done: ${error}.${renew ? " This is how it stands now." : ""}`),
    h("div", { class: "body", tabIndex: 0, role: "group", "aria-labelledby": "dialog-title" }, children),
    error && !changed && h(Notice, { of: "error" }, error),
    h("footer", null, h("span", { class: "grow options" }, options),
      h("button", { id: "cancel", autofocus: true, disabled: busy && !cancel, onClick: leave }, over ? "Close" : "Cancel"),
      !over && h("button", { class: tone, id: "confirm", disabled: busy || !ready, onClick: confirm }, busy ? "Working…" : action)));
}

export const stay = Symbol("stay");

/** @param {{id: string, checked: boolean, disabled?: boolean, set: (checked: boolean) => void, children?: ComponentChildren}} props */
export function Tick({ id, checked, disabled, set, children }) {
  return h("label", null, h("input", { type: "checkbox", id, checked, disabled, onChange: (/** @type {Event} */ e) => set(inputOf(e).checked) }), children);
}

/** @param {{id: string, label: string, value: string, hint?: string, set: (value: string) => void}} props */
export function Field({ id, label, value, hint, set }) {
  return h("label", { class: "field" }, label,
    h("input", { id, value, placeholder: hint, autocomplete: "off", autocapitalize: "off", spellcheck: false, onInput: (/** @type {Event} */ e) => set(inputOf(e).value) }));
}
