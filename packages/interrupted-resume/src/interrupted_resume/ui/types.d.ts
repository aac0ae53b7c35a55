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
    ending: string
    banner: {
      headline: string
      isCalm: boolean
      countsDown: boolean
      explanation: string | null
      /** The arguments of a `dsh-recovery` command. */
      command: string | null
      actions: Array<{ name: string; label: string }>
    } | null
    claimedAs: string | null
    cut: 'turn' | 'background' | null
    handled: boolean
    canContinue: boolean
    dueInMs: number | null
  }
}
