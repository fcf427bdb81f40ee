// What html_timeline.cpp and html_card.cpp write. Times are seconds from the start of the run.

/** One value for each column, or null when there is nothing to draw. */
type Series = (number | null)[] | null;
/** An index into `texts`. */
type TextId = number;
type Line = [label: TextId, words: TextId, share: string, colour: string, paste: TextId, notes: TextId[]];
type Span = {start: number; end: number};

/** A series for each cause, and the total and the main cause of each column's highest interval. */
interface Stack { means: Series[]; peak: Series; peak_cause: number[] }

interface Incident extends Span {
    number: number;
    /** The middle of its worst interval. */
    at: number;
    title: TextId; mark: TextId; colour: string; lines: Line[];
}

interface Stall {
    start: number; ms: number; process: TextId; call: TextId; note: TextId; lines: Line[]; stack: TextId;
    /** It waited mostly for its own work. */
    own: boolean;
}

interface Data {
    traced: boolean; has_load: boolean; heat_of_load: boolean;
    /** Some columns hold several intervals. */
    merged: boolean;
    /** From `start` on, the wall clock is `origin` plus the time, read as if in UTC. Empty without dates. */
    clocks: {start: number; origin: number; zone: string}[];
    start: number[]; end: number[];
    rate: Series; lowest_rate: Series; mean: Series; highest_mean: Series; tail: Series; tail_name: string;
    /** For each column: the first row that is not empty, then counts. Row n ends at 2^n * 16 us. */
    heat: number[][];
    /** The last is no cause, but the waiters' own flushes. */
    causes: {name: string; label: string}[];
    /** In ms a second. */
    waited: Stack;
    /** In MiB a second. */
    traffic: Stack;
    /** For each column, the largest parts of its traffic. */
    senders: [words: TextId, cause: number, mib: number][][];
    /** In MiB. */
    dirty: Series; writeback: Series; background_threshold: Series; threshold: Series;
    checkpoints: [start: number, end: number, syncStart: number, syncEnd: number][];
    /** Worst first. */
    incidents: Incident[];
    /** Longest first. */
    stalls: Stall[];
    texts: string[];
}
