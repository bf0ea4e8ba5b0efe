import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { hasRole, type Reviewer, ROUTE_ROLES } from "../../roles.ts";
import { post } from "../api.ts";
import { withQuery } from "../route.ts";
import { Empty } from "./layout.tsx";
import { Text } from "./text.tsx";

export const ReviewerContext = createContext<Reviewer | undefined>(undefined);

export const useReviewer = (): Reviewer | undefined => useContext(ReviewerContext);

/** The server decides. This only spares a reviewer a button that would be refused. */
export function mayPost(reviewer: Reviewer | undefined, path: string): boolean {
  const [, role] =
    Object.entries(ROUTE_ROLES).find(([route]) =>
      new RegExp(`^${route.replace(/:\w+/g, "[^/]+")}$`).test(`POST ${path}`),
    ) ?? [];
  return reviewer !== undefined && role !== undefined && hasRole(reviewer, role);
}

/** The provider still knows whoever signed out, and would let the next person in as them without asking. */
const SIGNED_OUT = "onceover.signed-out";

function signOut(): Promise<unknown> {
  localStorage.setItem(SIGNED_OUT, "true");
  return post("/auth/sign-out", {});
}

export function Locked({ signIn }: { signIn: string | undefined }) {
  if (signIn === undefined)
    return (
      <Empty title="This console needs its link">
        Open the link that <code>onceover console</code> printed. It changes each time the console starts.
      </Empty>
    );
  return (
    <Empty title="This console is for named reviewers">
      <a
        class="button"
        href={withQuery(signIn, { page: location.hash, afresh: localStorage.getItem(SIGNED_OUT) ?? undefined })}
      >
        Sign in
      </a>
    </Empty>
  );
}

export function SignedIn() {
  const reviewer = useReviewer();
  useEffect(() => {
    if (reviewer?.name) localStorage.removeItem(SIGNED_OUT);
  }, [reviewer?.name]);
  if (reviewer?.name === undefined) return null;
  const { name, role, tenants, canSignOut } = reviewer;
  return (
    <details class="reviewer">
      <summary title={name}>
        <Text>{name}</Text>
      </summary>
      <div>
        <strong>
          <Text>{name}</Text>
        </strong>
        <p>
          <Text>{`May ${role} for ${tenants === "all" ? "every tenant" : tenants.join(", ")}.`}</Text>
        </p>
        {canSignOut && (
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        )}
      </div>
    </details>
  );
}
