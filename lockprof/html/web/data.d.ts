/* The JSON inside a page. It is private to the page, so it may change with the C that writes it. */

/** A value, and half its 95% interval. */
type Estimate = [number, number];

interface Site { name: string; file: string; line: number }

/** A list of numbers: see packed.h. */
type Packed = string;

interface StackData {
  functions: {name: string; full?: string; plumbing?: boolean}[];
  /** The caller and callee of each distinct call. Functions count from 1, and 0 calls the roots. */
  calls: Packed;
  /** Each stack's depth; then, from root to leaf, which of its caller's calls each frame is. */
  ranks: Packed;
}

interface Histogram {
  p50_ns: number;
  p99_ns: number;
  longest_ns: number;
  first_bucket: number;
  weights: number[];
}

interface SiteShare { site: Site | null; acquired_at: Site | null; ns: number; error_ns: number }

type FlameMetric = "wait_ns" | "blame_ns" | "hold_ns" | "idle_ns";
type Metric = FlameMetric | "contentions" | "acquisitions" | "idle_waits";

type Totals = Record<Metric, Estimate>;

interface LockTotals extends Totals {
  id: number;
  kind: string;
  instances: number;
  wait_histogram: Histogram | null;
  hold_histogram: Histogram | null;
  holders: SiteShare[];
  waiters: SiteShare[];
}

interface Wait {
  lock: number;
  idle: boolean;
  /** From leaf to root. */
  stack: string[];
  site: Site | null;
  thread: number;
  labels: number;
  owner: number;
  start_ms: number;
  duration_ns: number;
  trace_id: string;
}

type Series = (number | null)[];

interface Timeline {
  bin_ns: number;
  overhead_pct: Series;
  multiplier: Series;
  locks: {id: number; wait_ns: number[]; rate_pct: Series}[];
}

interface ReportData {
  commands: string[];
  notes: string[];
  advice: string | null;
  duration_ns: number;
  has_intervals: boolean;
  used_locks: boolean;
  sampler: string;
  samples: number;
  overhead_pct: number | null;
  target_overhead_pct: number;
  lock_names: string[];
  threads: {name: string; tid: number}[];
  /** Each set of labels, as "key=value" strings. */
  labels: string[][];
  whole: Totals;
  locks: LockTotals[];
  idle_locks: LockTotals[];
  bucket_starts_ns: number[];
  timeline: Timeline | null;
  slowest: Wait[];
  deadlock: boolean;
  in_progress: Wait[];
}

interface ReportFlameData {
  /** Lock, stack, thread, labels, value and error of each row, end to end. */
  rows: Record<FlameMetric, Packed>;
  stacks: StackData;
}

/** A percentage is null where it is infinite or unknown. */
interface Change {
  per: string;
  before_ns: number;
  after_ns: number;
  change_pct: number | null;
  low_pct: number | null;
  high_pct: number | null;
}

/** The judged change of a lock, or the total's, as the text format words it. */
interface ChangeWords { change_text: string; interval_text: string }

type Role = "waiters" | "holders";

interface Cause { site: Site | null; before_ns: number; after_ns: number }

interface DiffLock extends ChangeWords, Record<Role, Cause[]> {
  name: string;
  name_before: string | null;
  verdict: string;
  remark: string | null;
  wait: Change;
  judged: Change;
}

interface DiffSide { title: string; runs: number; duration_ns: number }

interface DiffData extends ChangeWords {
  verdict: string;
  headline: string;
  notes: string[];
  total: Change;
  before: DiffSide;
  after: DiffSide;
  locks: DiffLock[];
}

interface DiffFlameData {
  rate_step: number;
  /** Lock, stack, and rates before and after in steps, of each row, end to end. */
  rows: Record<Role, Packed>;
  stacks: StackData;
}
