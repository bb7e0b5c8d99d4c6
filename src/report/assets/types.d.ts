// The data in a report, as `src/report/record.rs` writes it.

/** An index into the methods, and a bytecode offset there. */
type Site = [number, number];

interface Compilation {
  method: string;
  pipeline: string;
  osr_bci: number | null;
  methods: Method[];
  passes: Pass[];
  machine: Machine | null;
  failure: string | null;
}

interface Method {
  name: string;
  source: { line: number; text: string }[];
  bytecode: { bci: number; line: number | null; text: string }[];
}

interface Pass {
  name: string;
  microseconds: number;
  instructions: number;
  decisions: Decision[];
  /** Null if the pass changed nothing. */
  snapshot: Snapshot | null;
}

interface Decision {
  kind: string;
  message: string;
  method: string;
  bci: number | null;
  line: number | null;
}

interface Snapshot {
  lines: Line[];
  /** The same with frame states. */
  detailed: Line[];
  blocks: Block[];
}

/** The mark (space, plus or minus), the text, the block, the site and a note on memory. */
type Line = [string, string, number | null, Site | null, string | null];

interface Block {
  id: number;
  /** Each successor, with its probability. */
  edges: [number, number][];
  frequency: number;
  dominator: number | null;
  /** The header of the innermost loop that holds it, not counting one that it heads. */
  within: number | null;
}

interface Machine {
  bytes: number;
  /** Each line's mark is its offset. */
  code: Line[];
  intervals: { name: string; ranges: [number, number, string][] }[];
  block_starts: [number, number][];
}

/** What a row stands for in the other panes. */
interface Links {
  site?: Site | null;
  block?: number | null;
  /** A method's index, and a line of its source. */
  line?: [number, number];
}

interface Row extends Links {
  gutter?: string;
  text: string;
  style?: string;
  /** Draws the row in place of its text. */
  draw?: () => Element;
}
