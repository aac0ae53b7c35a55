declare namespace CheckpointResume {
  /** A candidate of the `list` route or, with `newSessionId`, a hand-over that waits for its first message. */
  interface Item {
    /** Null for a waiting hand-over whose source is no longer known. */
    sessionId: string
    newSessionId?: string
    title: string | null
    folder: string | null
    summary: string
    ending?: string
    unfinished?: boolean
    lastTimestamp?: number
  }

  interface Listing {
    unfinished: Item[]
    finished: Item[]
    waiting: Item[]
    withheld: Array<{ sessionId: string; title: string | null; reason: string }>
    problem?: string
    loading: boolean
  }
}
