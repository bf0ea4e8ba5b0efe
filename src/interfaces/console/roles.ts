/** Each may do what those before it may. */
export const ROLES = ["view", "approve", "operate"] as const;
export type Role = (typeof ROLES)[number];

export interface Reviewer {
  /** Verified. Whoever holds the printed link has none, and types one with each decision. */
  name?: string | undefined;
  role: Role;
  tenants: "all" | string[];
  /** Whether the console keeps their session, and so can end it. */
  canSignOut?: boolean | undefined;
}

export const hasRole = ({ role }: Reviewer, needed: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(needed);

/** The least role for each route of the API. A route that is not here is refused to everyone. */
export const ROUTE_ROLES: Record<string, Role | undefined> = {
  "GET /api/reviewer": "view",
  "GET /api/status": "view",
  "GET /api/cluster": "view",
  "GET /api/activity": "view",
  "GET /api/missions": "view",
  "GET /api/missions/:mission": "view",
  "POST /api/missions/:mission/cancel": "operate",
  "POST /api/missions/:mission/undo": "operate",
  "POST /api/missions/:mission/signal": "operate",
  "GET /api/plans": "view",
  "GET /api/plans/:id": "view",
  "POST /api/plans/:id/approve": "approve",
  "POST /api/plans/:id/reject": "approve",
  "POST /api/plans/:id/retry": "approve",
  "GET /api/doubts": "view",
  "GET /api/doubts/:id": "view",
  "POST /api/doubts/:id/resolve": "approve",
  "GET /api/votes": "view",
  "GET /api/votes/:mission": "view",
  "POST /api/votes/:mission/pick": "approve",
  "GET /api/skills": "view",
  "GET /api/skills/:id": "view",
};
