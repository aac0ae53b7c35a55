/** What the routes answer (see `surfaces/view/` and `dsh/requests.py`), and what the modules pass to each other. */
declare namespace Rewind {
  interface View {
    groups: Group[]
    git: Git | null
    notes: Note[]
    tally: Record<string, number>
    request: { planId: string; answers?: object[] }
    needsReview: boolean
    chat: string | null
  }

  interface Group {
    id: string
    kind: string
    title: string
    hint: string
    rows: Row[]
    folders: string[]
    omitted: number
    omittedNote: string | null
    ticked: boolean | null
    on: string | null
    off: string | null
    leftAs: string | null
    question: string | null
    diffNote: string | null
    folded: boolean
  }

  interface Row {
    path: string
    remarks: string[]
    files: number
    countedAs: string
    leftAs?: string
    key?: string
    name?: string
    paths?: string[]
    folder?: boolean
    action?: string
    hasDiff?: boolean
  }

  interface Git {
    rows: GitRow[]
    tickable: boolean
    claim: string | null
    summary: string | null
    ticked: boolean
  }

  interface GitRow {
    advice: string | null
    text: string
    values: string
    commits: string[]
    putBack: boolean
    reason: string | null
    command: string | null
  }

  interface Note {
    text: string
    kind: string
  }

  interface Failure {
    code?: string
    message: string
  }

  interface UndoPreview {
    needsReview: boolean
    conflictCount: number
    veto: object | null
    notes: Note[]
  }

  interface Sample {
    count: number
    paths: string[]
  }

  interface Account {
    changed: number
    uncertain: Sample
  }

  interface Outcome {
    rewindId: string
    sessionId: string
    account: Account | null
    leftUndone: string[]
    jobs: string[]
    undoable: boolean
    /** Set in the browser: why an edited question was not sent. */
    unsent?: string
  }

  /** What a call destroyed. The button leads to a revert of its step. */
  interface Alarm {
    id: number
    label: string
    sentences: string[]
    button: { label: string; turn: number; step: number | null } | null
  }

  type Way = 'undo' | 'redo'

  /** An operation that can be undone or redone. */
  interface Offer {
    rewindId: string
    kind: string
    what: string
    turn: number
    step: number | null
    only: Sample | null
    piece: boolean
    dated: boolean
    leftUndone: string[]
    unasked: { sessionId: string; turn: number } | null
  }

  interface Diff {
    path: string
    text?: string
    reason?: string
    hunks?: string[]
  }

  /** Draws what stands above a hunk. */
  type HunkControl = (id: string, label: string) => any

  /** The ids of the hunks that the user keeps, by path. */
  type KeptHunks = Record<string, string[]>

  /** The user's own ticks, by group and row. */
  type Ticks = Record<string, Map<string, boolean>>

  /** A part of a logged message. */
  interface Attachment {
    type: 'image' | 'file'
    attachment: { attachmentId: string; name?: string }
  }

  interface Question {
    sessionId: string
    turn: number
    text: string
    attachments: Attachment[]
    hasMentions?: boolean
    /** History sets these three: a step of the turn, a revert from the start, and the only paths to restore. */
    step?: number
    revert?: boolean
    only?: string[]
    /** Narrows the revert to one change of that path, or to one hunk. */
    change?: { first: number; last: number; hunk?: string }
    /** In place of `turn`: `green` or a mark, or the attempt to switch to. */
    point?: string
    to?: number
  }

  interface Point {
    turn: number
    step?: number | null
  }

  /** The parts of a page of History: see `dsh/reading/history.py`. */
  interface HistoryFile {
    path: string
    action: 'created' | 'changed' | 'deleted'
    ignored: boolean
    unsure: boolean
    first: number
    last: number
  }

  interface HistoryFiles {
    files: HistoryFile[]
    fileCount: number
  }

  interface HistoryStep extends HistoryFiles {
    step: number
    calls: { tool: string; summary: string; failed?: boolean }[]
    tests: 'passed' | 'failed' | null
  }

  interface HistoryTurn extends HistoryFiles {
    turn: number
    question: string | null
    snapshot: string
    steps: HistoryStep[]
    edits: (HistoryFiles & { author: string; afterStep: number | null })[]
    attempts: { number: number }[]
    steering: { afterStep: number; text: string }[]
    tests: string | null
    testsOutdated: boolean
    unfinished: boolean
    whole: boolean
  }

  interface Attempt {
    number: number
    sessionId: string
    current: boolean
    turn: number
    question: string | null
    at: number
    files: string[]
    fileCount: number
    tests: string | null
    testsOutdated: boolean
    title: string
    result: string
  }

  interface Search {
    text?: string
    path?: string
  }

  /** What a list of files in History can do. */
  interface Listing {
    sessionId: string
    act?(how: object): void
    showMore?(): void
    showVersions(path: string): void
  }

  interface HistoryView {
    sessionId: string
    turn: number
    step?: number
    tab?: string
    /** The focus is on the tabs, and stays there. */
    byTab?: boolean
    search?: Search
    marking?: Point
  }

  interface HistoryProps {
    sessionId: string
    /** Leads to the preview. */
    act?(point: Partial<Question>): void
    visit(view: HistoryView): void
  }

  /** The content of dsh's composer. */
  interface Draft {
    text: string
    references: { offset: number }[]
    quotes?: { offset: number }[]
  }

  interface Typed {
    drafts: Draft[]
    files: File[]
  }

  /** An operation, with what to do in the browser afterwards. It outlives a reload. */
  interface Job {
    route: 'rewind' | 'revert' | 'switch' | 'undo'
    request: object
    sessionId: string
    /** The key of the text that reports it. */
    done: string
    /** What goes into the composer of the next session after a reload. */
    drafts?: Draft[]
    /** A question to send from the composer of the next session. */
    ask?: string
  }

  /** The part of a job that does not outlive a reload. */
  interface Luggage {
    /** What goes into the composer of the next session. It is read last, as the user may type while they wait. */
    typed(): Typed
    /** These are sent with `Job.ask`. */
    asked?: File[]
  }

  /** A question that is being edited. It outlives a reload, as dsh's own draft does. */
  interface Edit {
    question: Question
    /** False drops them all. Otherwise `dropped` has the positions of those to drop. */
    keepAttachments: boolean
    dropped?: number[]
    earlierDraft: Draft
    earlierAttachmentIds: string[]
    /** Unsent edits of the session's other questions, by turn. */
    others?: Record<number, Draft | undefined>
    /** Only in what an earlier release stored: the edit has been sent, and is to be cleared. */
    sent?: boolean
  }

  /** Sends a request to the route of that name and shows the outcome, or throws the refusal. */
  type CarryOut = (route: 'rewind' | 'revert' | 'switch', request: Record<string, unknown>) => Promise<void>
}
