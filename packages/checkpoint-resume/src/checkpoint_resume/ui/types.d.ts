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

  interface ItemProps {
    item: Item
    /** The item is the session on the screen. */
    here?: boolean
    /** It is shown as one line, with Undo. */
    dismissed?: boolean
    folderName?: string | null
    /** The blank session on the screen. Its draft follows the user into the new session. */
    draftIn?: string
  }

  interface Listing {
    unfinished: Item[]
    finished: Item[]
    waiting: Item[]
    withheld: Array<{ sessionId: string; title: string | null; code: string; reason: string }>
    handedOver: Array<{ sessionId: string; newSessionId: string }>
    problem?: { code: string; message: string }
    loading: boolean
  }
}
