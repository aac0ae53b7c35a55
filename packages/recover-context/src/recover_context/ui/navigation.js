// The one place that moves between sessions: from the one that an operation archives to the one that takes its place.

import { download } from './attachments.js'
import { addTyped, applyReplacement, emptyOnReturn, moving, putQuestion, putQuestionFiles } from './drafts.js'
import { call, composerOf, kit, NAME, services, stateOf, until } from './dsh.js'
import { showFailure } from './overlay.js'
import { explain } from './format.js'

/** @param {string} sessionId */
export const isArchived = (sessionId) => services.workspaces.list.getSnapshot().archivedSessionIds.includes(sessionId)

/** The session on the screen. There is none after dsh has closed an archived one. @returns {string | undefined} */
export const selected = () => services.uiWorkspace.selection.getSnapshot().sessionId

/** Keeps a session loaded until `release`. Otherwise dsh discards its composer, with the attachments, when it closes. @param {string} sessionId @returns {{ release(): void }} */
export const hold = (sessionId) => services.sessions.retain(sessionId, { source: NAME })

/** Run `work` with the session kept loaded. @template T @param {string} sessionId @param {() => Promise<T>} work */
export async function holding(sessionId, work) {
  const held = hold(sessionId)
  try {
    return await work()
  } finally {
    held.release()
  }
}

/** @param {string} sessionId */
export async function open(sessionId) {
  // dsh closes a session that it lists as archived, and that list can lag behind our reply.
  await until(services.workspaces.list, () => !isArchived(sessionId), 10_000)
  await kit.openSession(sessionId)
}

/**
 * Open the session that an operation led to, and move what the user has typed into its composer.
 * @param {string} left @param {string} sessionId @param {Rewind.Typed} typed
 * @param {{ withQuestion?: boolean, first?: () => Promise<void> }} options `first` has the empty composer before `typed` does.
 */
export async function goOnIn(left, sessionId, typed, { withQuestion = true, first } = {}) {
  await open(sessionId)
  await holding(sessionId, async () => {
    applyReplacement(sessionId)
    const brought = moving(typed, left, sessionId)
    try {
      await first?.()
      await stateOf(sessionId).refresh()
      const unasked = withQuestion && stateOf(sessionId).get().value?.undo?.unasked
      if (unasked) await putBack(unasked, sessionId, brought)
    } catch (/** @type {any} */ error) {
      showFailure(explain(error)) // the operation itself has succeeded
    }
    addTyped(sessionId, brought)
    if (isArchived(left)) emptyOnReturn(left) // only now that the text is safe here
  })
}

/** @param {{ sessionId: string, turn: number }} about A rewound question. @param {string} sessionId @param {Rewind.Typed} brought */
async function putBack(about, sessionId, brought) {
  /** @type {Rewind.Question} */
  const question = { ...about, ...await call('question', about) }
  putQuestion(sessionId, question, brought)
  if (question.attachments.length) putQuestionFiles(sessionId, await holding(about.sessionId, () => download(question)))
}

/** Give the composer the focus if nothing has it, as after a slash command, or a button that has gone. */
export const refocus = () => requestAnimationFrame(() => {
  const sessionId = selected()
  if (sessionId && document.activeElement === document.body) composerOf(sessionId).focus()
})
