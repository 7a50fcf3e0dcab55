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

interface SiteShare {
  site: Site | null;
  /** For a site in a library: the program's own function that mostly leads to it. */
  caller: Site | null;
  /** Why no holder is named, if none is. */
  reason: string | null;
  acquired_at: Site | null;
  amount: Estimate;
}

/** The heaviest of a ranking, and how many more there are. */
interface Heaviest<T> { shown: T[]; left_out: number }

type FlameMetric =
  "wait_ns" | "blame_ns" | "cause_ns" | "hold_ns" | "call_ns" | "idle_ns" | "idle_blame_ns";
type Metric =
  "wait_ns" | "blame_ns" | "hold_ns" | "call_ns" | "contentions" | "acquisitions" | "timeouts";

/** Shares are of the unfiltered figures. */
interface Totals extends Record<Metric, Estimate> { unfiltered_wait_ns: number }

/** Each link's holder waits for the next link's lock. The last one's activities are the root. */
interface CauseChain {
  links: {lock: string; holder: Site | null}[];
  /** False if the last lock was free, or its holder was not found. */
  is_known: boolean;
  /** In a deadlock, the lock that the last holder waits for. */
  closes_on: string | null;
  /** The last holder's, from the leaf outwards. */
  stack: Site[];
  activities: {state: string; words: string; wait_ns: number}[];
  wait_ns: Estimate;
}

/** The factor is null if there is little to gain. */
interface Gain { factor: number | null; sentence: string }

interface Story {
  wait_ns: Estimate;
  causes: CauseChain[];
  causes_left_out: number;
  gain: Gain | null;
  advice: string[];
}

/** A lock, an other wait or idle time. All three have their wait and blame as a lock would. */
interface LockTotals extends Totals, Story {
  id: number;
  kind: string;
  is_lock: boolean;
  is_idle: boolean;
  reason: string;
  instances: number;
  unfiltered_blame_ns: number;
  /** Stands in place of the interval of a hold that cannot have one. */
  hold_quality: "rough" | "at least" | null;
  facts: string[];
  /** Without a site, the marker may say what was blamed instead. */
  culprit: {site: Site | null; marker: string; share: number};
  wait_histogram: Histogram | null;
  hold_histogram: Histogram | null;
  holders: Heaviest<SiteShare>;
  waiters: Heaviest<SiteShare>;
  takers?: Heaviest<SiteShare>;
  callers?: Heaviest<SiteShare>;
}

interface Wait {
  lock: number;
  is_contention: boolean;
  in_deadlock: boolean;
  is_in_total: boolean;
  /** From leaf to root and without wrappers, as is the owner's. */
  stack: string[];
  site: Site | null;
  thread: number;
  labels: number;
  owner: number;
  owner_site: Site | null;
  owner_stack: string[];
  owner_activity: string | null;
  start_ms: number;
  /** On the timeline's clock. */
  began_ns: number;
  duration_ns: number;
  trace_id: string;
}

interface StallParty { thread: number; title: string; stack: string[] }

interface Stall {
  sentence: string;
  start_ms: number;
  began_ns: number;
  duration_ns: number;
  holder: StallParty | null;
  victim: StallParty | null;
  /** Where the observer saw the holder meanwhile. */
  inner_stack: string[];
  /** Some of its victims. Each waited up to its end. */
  lanes: {thread: number; wait_ns: number}[];
}

/** The parts are in the order of ReportData.time_parts. */
interface ThreadTime { name: string | null; threads: number; total_ns: number; parts: Estimate[] }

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
  duration_ns: number;
  has_intervals: boolean;
  sees_single_waits: boolean;
  filter: string;
  /** The sentences are as in sentences.h. `lead` is the lock that the page opens with. */
  finding: {kind: string; sentences: string[]; lead?: number};
  time_covers_total: boolean;
  time_parts: {key: string; words: string}[];
  /** The whole, then each group of threads; empty without the observer. */
  thread_time: ThreadTime[];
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
  slowest_of_each: number;
  slowest: Wait[];
  in_progress: Wait[];
  stalls: Stall[];
  stall_remark: string;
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

interface Cause { site: Site | null; stacks: number; before_ns: number; after_ns: number }

interface DiffLock extends ChangeWords, Record<Role, Heaviest<Cause>> {
  name: string;
  name_before: string | null;
  verdict: string;
  is_lock: boolean;
  is_slight: boolean;
  /** Of each side's first run. */
  stories: (Story | null)[];
  reason: string | null;
  remark: string | null;
  wait: Change;
  judged: Change;
}

interface DiffSide { title: string; runs: number; duration_ns: number }

interface DiffData extends ChangeWords {
  verdict: string;
  headline: string;
  throughput_text: string | null;
  confidence_pct: number;
  notes: string[];
  total: Change;
  before: DiffSide;
  after: DiffSide;
  locks: DiffLock[];
}

interface DiffFlameData {
  rate_step: number;
  /** Lock, stack, and rates before and after in steps, of each row, end to end. */
  rows: Record<Role | "causes", Packed>;
  stacks: StackData;
}
