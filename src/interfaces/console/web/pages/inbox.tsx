import type { InboxItem, Page, Status } from "../../views.ts";
import { useLive } from "../api.ts";
import { count } from "../format.ts";
import { PageLink } from "../parts/controls.tsx";
import { Badge, Empty, Heading, type PageProps, Panel, Time } from "../parts/layout.tsx";
import { Text } from "../parts/text.tsx";
import { withQuery } from "../route.ts";

type Kind = keyof Status["waiting"];

/** The most urgent first. */
const SECTIONS: Record<Kind, { title: string; hint: string; page: string; state?: string }> = {
  contradictions: {
    title: "Contradicted rulings",
    hint: "A tool reported the opposite of what was ruled",
    page: "doubts",
    state: "contradicted",
  },
  doubts: { title: "Writes in doubt", hint: "Each may or may not have happened", page: "doubts" },
  stalled: {
    title: "Stalled plans",
    hint: "They were approved, and have not been carried out",
    page: "plans",
    state: "stalled",
  },
  plans: { title: "Plans to review", hint: "Their writes wait for your approval", page: "plans" },
  votes: { title: "Diverged votes", hint: "The candidates did not agree", page: "votes" },
  skills: { title: "Proposed skills", hint: "Helpers that missions keep writing", page: "skills" },
};

const Row = ({ page, item }: { page: string; item: InboxItem }) => (
  <li>
    <a href={`#/${page}/${item.id}`} data-row>
      <span class="subject">
        <strong>
          <Text>{item.title}</Text>
        </strong>
        {item.flag && <Badge state={item.flag} />}
      </span>
      <Text>{item.mission}</Text>
      <Text>{item.tenant}</Text>
      <Time at={item.at} />
    </a>
  </li>
);

export const Items = ({ page, items }: { page: string; items: InboxItem[] }) => (
  <ul class="inbox">
    {items.map((item) => (
      <Row key={item.id} page={page} item={item} />
    ))}
  </ul>
);

function Section({ kind, total, after }: { kind: Kind; total: number; after: string | undefined }) {
  const { title, hint, page, state } = SECTIONS[kind];
  // Listing doubts also finds those whose host has died, so it is asked even when none is counted.
  const { view } = useLive<Page<InboxItem>>(withQuery(`/api/${page}`, { state, after }));
  if (!view || (view.items.length === 0 && !after)) return null;
  const aside = (
    <>
      <span class="tally">{count(total)}</span>
      <span class="hint">{hint}</span>
    </>
  );
  return (
    <Panel title={title} aside={aside}>
      <Items page={page} items={view.items} />
      {(view.next || after) && (
        <footer>
          <span>Oldest first</span>
          <PageLink to={after !== undefined && { [kind]: undefined }}>Oldest</PageLink>
          <PageLink to={view.next !== undefined && { [kind]: view.next }}>Newer</PageLink>
        </footer>
      )}
    </Panel>
  );
}

export const InboxPage = ({ status: { waiting }, query }: PageProps) => (
  <div class="stack">
    <Heading title="Inbox" />
    {Object.values(waiting).every((total) => total === 0) && (
      <div class="panel">
        <Empty title="Nothing waits for you">
          Plans to approve, writes in doubt, diverged votes and proposed skills appear here as they come.
        </Empty>
      </div>
    )}
    {(Object.keys(SECTIONS) as Kind[]).map(
      (kind) =>
        (kind === "doubts" || waiting[kind] > 0) && (
          <Section key={kind} kind={kind} total={waiting[kind]} after={query[kind]} />
        ),
    )}
  </div>
);
