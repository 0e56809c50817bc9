// A sync, from its review to its start.

/** @import { AppID, Review, SyncRequest } from "./types.js" */
import { call, pathOf } from "./api.js";

/** @param {AppID} app @param {SyncRequest} request @returns {Promise<Review>} */
export const review = (app, request) => call("POST", `${pathOf(app)}/plan`, request);

/** A sync that was asked for, bound to its review. */
export class Attempt {
  cancelled = false;
  // randomUUID is missing where a page is not served over HTTPS.
  mark = [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16)).join("");

  /** @param {AppID} app */
  constructor(app) {
    this.path = pathOf(app);
  }

  /**
   * It is "late" if the sync had begun when it was cancelled, and so was terminated.
   * @param {SyncRequest} request @param {Review} shown @returns {Promise<"started" | "cancelled" | "late">}
   */
  async run(request, { revision, confirmed }) {
    try {
      await call("POST", `${this.path}/sync`, { ...request, revision, confirmed, mark: this.mark });
    } catch (refusal) {
      if (!this.cancelled) throw refusal;
      await this.withdraw();
      return "cancelled";
    }
    if (!this.cancelled) return "started";
    await this.withdraw();
    return "late";
  }

  /** This request may overtake the sync's own, so run sends it again, and reports a failure. */
  cancel() {
    this.cancelled = true;
    this.withdraw().catch(() => {});
  }

  withdraw() {
    return call("POST", `${this.path}/cancel`, { mark: this.mark });
  }
}

export const tooLate = "The sync had already been asked for, so it was terminated. The history shows what it did until then.";
