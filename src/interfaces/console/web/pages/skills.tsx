import type { InboxItem, Page } from "../../views.ts";
import { useLive } from "../api.ts";
import { Choices, PageLink } from "../parts/controls.tsx";
import { Empty, Heading, Loaded, type PageProps } from "../parts/layout.tsx";
import { withQuery } from "../route.ts";
import { Items } from "./inbox.tsx";

export function SkillsPage({ query: { state = "promoted", after } }: PageProps) {
  const live = useLive<Page<InboxItem>>(withQuery("/api/skills", { state, after }));
  const choices = ["promoted", "proposed", "deprecated"].map((name): [string, string] => [name, name]);
  return (
    <div class="stack">
      <Heading title="Skills" />
      <Choices name="state" label="State" chosen={state} choices={choices} />
      <section class="panel" aria-label="Skills">
        <Loaded live={live}>
          {({ items, next }) => (
            <>
              {items.length > 0 ? <Items page="skills" items={items} /> : <Empty title={`No skill is ${state}`} />}
              {(next || after) && (
                <footer>
                  <span>Oldest first</span>
                  <PageLink to={after !== undefined && { after: undefined }}>Oldest</PageLink>
                  <PageLink to={next !== undefined && { after: next }}>Newer</PageLink>
                </footer>
              )}
            </>
          )}
        </Loaded>
      </section>
    </div>
  );
}
