// Polls the list of sessions, and sends each button's request to the Python side.

const POLL_MS = 4000

/**
 * @param {DshRecovery.Kit} kit
 * @param {ReturnType<typeof import('./navigation.js').makeNavigation>} navigation
 */
export function makeClient(kit, navigation) {
  const polled = kit.poll('checkpoint-resume/list', POLL_MS, {})

  /** Throws a refusal, which the routes report inside a normal answer. @param {string} action @param {object} request */
  async function act(action, request) {
    const result = await kit.post(`checkpoint-resume/${action}`, request)
    if (!result.ok) throw Object.assign(new Error(result.message), { code: result.errorCode })
    return result
  }

  /** What was dismissed in this tab, and can be offered again. */
  const dismissed = kit.store(/** @type {CheckpointResume.Item[]} */ ([]))

  return {
    refresh: polled.refresh,
    useDismissed: dismissed.use,

    /** A React hook. @returns {CheckpointResume.Listing} */
    useListing() {
      const { value, error } = polled.use()
      /** @type {CheckpointResume.Item[]} */
      const candidates = value?.candidates ?? []
      return {
        unfinished: candidates.filter((each) => each.unfinished),
        finished: candidates.filter((each) => !each.unfinished),
        waiting: value?.waiting ?? [],
        withheld: value?.withheld ?? [],
        handedOver: value?.handedOver ?? [],
        problem: error ?? (value?.message && { code: value.errorCode, message: value.message }),
        loading: !value && !error,
      }
    },

    /** @param {{sessionId: string, newSessionId?: string}} item @param {string} [draftIn] The session whose draft follows. */
    async resume({ sessionId, newSessionId }, draftIn) {
      await navigation.open(newSessionId ?? (await act('resume', { sessionId })).newSessionId, draftIn)
    },

    /** @param {CheckpointResume.Item} item */
    openOriginal: ({ sessionId }) => navigation.open(sessionId),

    /** @param {CheckpointResume.Item} item */
    async dismiss(item) {
      const { sessionId, newSessionId } = item
      await act('dismiss', { sessionId, newSessionId })
      // The source of a waiting hand-over is on offer again, so there is nothing to undo.
      if (!newSessionId) dismissed.set([...dismissed.get().filter((each) => each.sessionId !== sessionId), item])
    },

    /** @param {CheckpointResume.Item} item */
    async undoDismiss({ sessionId }) {
      await act('dismiss', { sessionId, undo: true })
      dismissed.set(dismissed.get().filter((each) => each.sessionId !== sessionId))
    },

    forgetDismissed: () => dismissed.set([]),
  }
}
