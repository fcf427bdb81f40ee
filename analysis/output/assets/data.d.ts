// What timeline.cpp writes. Times are seconds from the start of the run.

/** One value for each column, or null when there is nothing to draw. */
type Series = (number | null)[] | null;
/** An index into `texts`. */
type TextId = number;
type Part = [cause: number, percent: number, what: TextId, source: TextId, userStack: TextId];

/** A series for each cause, and the total and the main cause of each column's highest interval. */
interface Stack { means: Series[]; peak: Series; peak_cause: number[] }

interface Spike {
    start: number; end: number;
    /** The middle of its worst interval. */
    at: number;
    when: string; cause: number | null; share: string; culprit: TextId; source: TextId; phase: TextId;
}

interface Stall {
    start: number; ms: number; process: TextId; call: TextId; note: TextId; waits: TextId; stack: TextId;
    /** It waited mostly for its own work. */
    own: boolean;
    blame: Part[];
    advice: [action: TextId, evidence: TextId][];
}

interface Data {
    traced: boolean; has_load: boolean; heat_of_load: boolean;
    /** Some columns hold several intervals. */
    merged: boolean;
    /** 0 when unknown. */
    start_unix: number;
    start: number[]; end: number[];
    rate: Series; lowest_rate: Series; mean: Series; highest_mean: Series; tail: Series; tail_name: string;
    /** For each column: the first row that is not empty, then counts. Row n ends at 2^n * 16 us. */
    heat: number[][];
    causes: {name: string; label: string}[];
    /** In ms a second. */
    waited: Stack;
    /** In MiB a second. */
    traffic: Stack;
    /** In MiB. */
    dirty: Series; writeback: Series; background_threshold: Series; threshold: Series;
    checkpoints: [start: number, end: number, syncStart: number, syncEnd: number][];
    /** Worst first. */
    spikes: Spike[];
    /** Longest first. */
    stalls: Stall[];
    texts: string[];
}
