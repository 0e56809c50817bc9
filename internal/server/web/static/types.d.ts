// What the server sends. Go leaves out empty fields.

export interface Session {
  shared: boolean; oidc: boolean; user?: string; cluster?: string; version?: string;
  gated?: boolean; passwords?: boolean; anonymous?: boolean;
}
export interface AppID { kind: string; namespace: string; name: string }
export interface Key { group?: string; kind: string; namespace?: string; name: string }

export interface Operation {
  id: string; kind: string; outcome: string; startedAt: string; finishedAt?: string;
  release?: number; message?: string; source?: string; revision?: string; by?: string; terminatedBy?: string; dryRun?: boolean;
  selection?: string[]; retries?: number; hooks?: Hook[];
}
export interface Hook { step: string; name: string; phase: string; outcome: string; exitCode?: number; hasLog?: boolean }

export interface Summary extends AppID {
  sync?: string; health?: string; release: number; target?: string; cluster?: string; project?: string;
  source?: string; revision?: string; autoSync?: boolean; pending?: string; conditions?: string[]; operation?: Operation;
  deployedRevision?: string; applicationSet?: string;
}
export interface ListUpdate { apps?: Summary[]; removed?: AppID[]; notices?: string[]; home?: string }
export interface App extends Summary {
  mayOperate: boolean; mayEdit: boolean; mayDelete: boolean; unfinished?: string; outdated?: boolean; held?: Held;
  history: Operation[]; noState?: boolean; noHistory?: string; noStatus?: string;
}
/** Objects that are to be deleted. */
export interface Held { objects: Key[]; digest?: string }
export interface Definition { text: string; version: string }

export interface Edge { step: string; until: string; cause: string; reason: string }
export interface Step {
  id: string; action: string; phase: string; wave: number; status: string;
  object?: Key; title?: string; hook?: boolean; change?: string; needs?: Edge[];
  early?: boolean; reversible?: boolean; readers?: string[]; confirm?: boolean; run?: string;
  effect?: string; message?: string; startedAt?: string; finishedAt?: string; earlier?: Try[];
}
/** How a step went before a retry or a resume started it over. */
export interface Try { status: string; message?: string; startedAt: string; finishedAt?: string }
export interface HookRun { startedAt: string; outcome: string; exitCode?: number; log?: string[] }
export interface Progress {
  steps: Step[] | null; operation?: string; critical?: string[];
  warnings?: string[]; hints?: string[]; kept?: { object: Key; reason: string }[]; note?: string;
}
export interface StepDetail { id: string; operation: string; events?: string[]; log?: string[]; noLog?: string; earlier?: HookRun[] }

export interface Pod extends Key { owner: Key; health: string; state: string; ready: number; containers: number; restarts: number; createdAt: string }
export interface Resource extends Key {
  status?: string; change?: string; health?: string; message?: string; hook?: boolean; wave?: number;
  extra?: boolean; kept?: string; refusal?: string; diff?: string;
}
export interface DiffView { objects: Resource[]; revision?: string; compared: boolean }

export interface Cause {
  object: Key; health: string; symptom?: string; pod?: string; otherPods?: number; container?: string; reason?: string; message?: string;
  exitCode?: number; exitReason?: string; restarts?: number; event?: string; log?: string[]; unread?: string[];
}
export interface Action { name: string; displayName?: string; disabled?: boolean; params?: { name: string }[] }
export interface ObjectEvent { time: string; count: number; type: string; reason: string; object: Key; message: string }
export interface LiveObject extends Key {
  uid?: string; manifest?: string; actions?: Action[]; mayDelete?: boolean; events?: ObjectEvent[]; containers?: string[]; log?: string[]; notes?: string[];
}
export interface Live { causes?: Cause[]; pods?: Pod[]; object?: LiveObject; unread?: string }

export interface SetRow { namespace: string; name: string; health?: string; message?: string; count: number }
export interface Member { name: string; sync?: string; health?: string; phase?: string; message?: string }
export interface Stage { selector: string; maxUpdate?: string; members?: Member[] }
export interface SetView extends SetRow { stages?: Stage[]; others?: Member[]; rollout?: string; held?: string[]; digest?: string }

/** The parts of an app's page. A message of its stream holds those that changed. */
export interface Page { app?: App; progress?: Progress | null; step?: StepDetail | null; resources?: Resource[] | null; diff?: DiffView | null; live?: Live }
export interface SyncRequest { release?: number; prune?: boolean; force?: boolean; approve?: boolean; resources?: Key[]; byDiff?: boolean }
/** What a sync would do. It can be confirmed once it has `confirmed`, which goes back to the server as it is. */
export interface Review { plan?: Progress; diff?: DiffView; revision?: string; confirmed?: object }

/** Why a page is not live. After a final fault, what it showed must go. */
export interface Fault { message: string; code: number; final: boolean; since: Date }
