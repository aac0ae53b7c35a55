// The list, kept fresh, and what the buttons do.

const POLL_MS = 4000

/** @param {DshRecovery.Kit} kit */
export function makeClient(kit) {
  const polled = kit.poll('checkpoint-resume/list', POLL_MS, {})

  /** The routes report a refusal inside their value, as the tool does. @param {string} action @param {string} sessionId */
  async function act(action, sessionId) {
    const result = await kit.post(`checkpoint-resume/${action}`, { sessionId })
    if (!result.ok) throw Object.assign(new Error(result.message), { code: result.errorCode })
    return result
  }

  return {
    refresh: polled.refresh,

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
        problem: error?.message ?? value?.message,
        loading: !value && !error,
      }
    },

    /** @param {CheckpointResume.Item} item */
    async resume({ sessionId, newSessionId }) {
      await kit.openSession(newSessionId ?? (await act('resume', sessionId)).newSessionId)
    },

    /** @param {CheckpointResume.Item} item */
    openOriginal: ({ sessionId }) => kit.openSession(sessionId),

    /** dsh would give an unused session, summary and all, to the next "New session". So that one is archived. @param {CheckpointResume.Item} item */
    async dismiss({ sessionId, newSessionId }) {
      await (newSessionId ? kit.ctx.get('uiWorkspace').archiveSession(newSessionId) : act('dismiss', sessionId))
    },
  }
}
