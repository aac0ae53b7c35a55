// Opens a hand-over's new session, and brings along what the user has typed.

export const SERVICES = ['conversation', 'sessions']

/** @param {DshRecovery.Kit} kit @param {any} services A context that has `SERVICES`. */
export function makeNavigation(kit, services) {
  /** @param {string} sessionId */
  const composerOf = (sessionId) => services.conversation.input.for(services.sessions.scope(sessionId))

  return {
    /** @param {string} sessionId @returns {string | undefined} */
    folderOf: (sessionId) => services.sessions.list.getSnapshot().byId[sessionId]?.cwd,

    /** `draftIn` is the blank session on the screen, whose draft would be out of reach afterwards. @param {string} sessionId @param {string} [draftIn] */
    async open(sessionId, draftIn) {
      if (!draftIn) return kit.openSession(sessionId)
      const hold = services.sessions.retain(draftIn, { source: 'checkpoint-resume' }) // else dsh drops its composer on leaving
      try {
        const from = composerOf(draftIn)
        await kit.openSession(sessionId)
        moveDraft(services, from, composerOf(sessionId), sessionId)
      } finally {
        hold.release()
      }
    },
  }
}

/** @param {any} services @param {any} from @param {any} to @param {string} toSessionId */
function moveDraft(services, from, to, toSessionId) {
  const { draft, attachmentIds } = from.snapshot
  if (draft) to.setDraft(to.snapshot.draft ? `${to.snapshot.draft}\n${draft}` : from.draftSnapshot)
  // An upload is valid for one session only, so the files are attached anew.
  const files = services.conversation.resolveDraftAttachments(attachmentIds).map((/** @type {{file: File}} */ each) => each.file)
  to.addAttachments(services.conversation.createDrafts(toSessionId, files).map((/** @type {{id: string}} */ each) => each.id))
  from.setDraft('')
  for (const id of attachmentIds) {
    from.removeAttachment(id)
    services.conversation.releaseDraftAttachment(id)
  }
}
