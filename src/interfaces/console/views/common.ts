/** Text with its secrets hidden. Data is sent as its JSON text, which keeps every digit of a 64-bit id. */
export interface Excerpt {
  text: string;
  /** Present when `text` is only the start: how long it all is, and the API path that gives it all. */
  whole?: { length: number; path: string };
}

/** Pass `next` as `after` for the following page. */
export interface Page<Item> {
  items: Item[];
  next?: string | undefined;
}

/** Pass `from` for another part of the `total`. */
export interface Slice<Item> {
  items: Item[];
  from: number;
  size: number;
  total: number;
}

export interface Spending {
  turns: number;
  toolCalls: number;
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  cost: number;
}

export interface MissionRow {
  id: string;
  mission: string;
  tenant?: string | undefined;
  subject: string;
  state: string;
  reason?: string | undefined;
  /** Workers take it on by themselves once nothing stands in its way. */
  submitted: boolean;
  pruned: boolean;
  /** It has been cancelled for good, and sends no more of its writes. */
  isOver: boolean;
  /** Its latest. */
  plan?: string | undefined;
  isVoted: boolean;
  createdAt: number;
  updatedAt: number;
  usage?: Spending | undefined;
}

export interface Failure {
  reason: string;
  message: Excerpt;
}

/** The first few of a list, and how long all of it is. */
export interface Sample<Item> {
  items: Item[];
  total: number;
}
