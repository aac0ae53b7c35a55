declare namespace InterruptedResume {
  /** An item of the status route's `decisions`. */
  interface Decision {
    sessionId: string
    turn: number
    decision: 'continue' | 'defer' | 'skip'
    reason: string
    outlook: string
    code: string
    detail: string
    values: Record<string, string | number>
    failed: 'passing' | 'lasting' | null
    claimedAs: string | null
    cut: 'turn' | 'background' | null
    handled: boolean
    canContinue: boolean
    dueInMs: number | null
  }
}
