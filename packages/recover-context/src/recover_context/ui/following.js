// Keeps the user from a blank page. dsh closes a session when it is archived, whoever did that: a slash command, another
// tab, the command line, or an operation of this tab that then failed. This opens whichever session comes next.

import { hasText, typedIn } from './drafts.js'
import { call, composerOf, kit, NO_ANSWER, pause, services, stateOf, t, until } from './dsh.js'
import { goOnIn, hold, isArchived, open, refocus, selected } from './navigation.js'
import { ownOperation, resumeAfterReload } from './operations.js'
import { hideToast, showFailure, showProgress, showSuccess } from './overlay.js'
import { report } from './undoing.js'
import { explain } from './format.js'

const POLL_MS = 500
const UNLOCK_MS = 5000

/** Returns a function that stops it. */
export function startFollowing() {
  const resumed = resumeAfterReload()
  if (resumed) showProgress(t('working'))
  resumed?.outcome.then((outcome) => report(resumed.job.done, outcome), (error) => showFailure(explain(error)))

  // The session on the screen is held, so that its composer can still be read after dsh has closed it.
  /** @type {{ sessionId: string, release(): void } | undefined} */
  let shown
  function update() {
    const { sessionId, subagentAddress } = services.uiWorkspace.selection.getSnapshot()
    if (sessionId === shown?.sessionId) return
    const left = shown
    shown = undefined
    if (sessionId && !subagentAddress && services.sessions.list.getSnapshot().byId[sessionId]) {
      shown = { sessionId, release() {} } // `hold` changes the list, which calls `update` again
      const held = hold(sessionId)
      shown.release = () => held.release()
    }
    if (left && !sessionId && isArchived(left.sessionId)) follow(left.sessionId).catch((error) => showFailure(explain(error))).finally(left.release)
    else left?.release()
  }
  const subscriptions = [
    services.uiWorkspace.selection.subscribe(update),
    services.sessions.list.subscribe(update),
    kit.ctx.on('command/executed', (/** @type {string} */ sessionId, /** @type {string} */ name) => { if (name === 'rewind') afterCommand(sessionId) }),
  ]
  update()
  return () => {
    for (const unsubscribe of subscriptions) unsubscribe()
    shown?.release()
  }
}

/** dsh locks the composer while a command runs, which costs it the focus. @param {string} sessionId */
async function afterCommand(sessionId) {
  stateOf(sessionId).refresh()
  if (selected() !== sessionId) return
  await until(composerOf(sessionId).state, ({ phase }) => phase !== 'submitting', UNLOCK_MS)
  refocus()
}

/** @param {string} left The session that dsh has just closed. */
async function follow(left) {
  const byCommand = composerOf(left).snapshot.phase === 'submitting'
  const own = ownOperation(left)
  await own
  const { successor, waited } = await settled(left)
  if (selected()) return
  if (!successor) {
    // If no operation was seen, the user archived it.
    if (own || waited || !isArchived(left)) await open(left)
    return
  }
  const typed = typedIn(left, byCommand)
  await goOnIn(left, successor, typed, { withQuestion: byCommand })
  if (!byCommand) return showSuccess(t('done.elsewhere') + (hasText(typed) ? t('done.textKept') : ''))
  refocus()
  const { undo, redo } = stateOf(successor).get().value ?? {}
  const { account, leftUndone } = redo ?? undo ?? {}
  report(redo ? 'done.undo' : 'done.rewind', { sessionId: successor, account, leftUndone, undoable: Boolean(redo ?? undo) })
}

/** Waits until no operation on the session is under way, or the user has gone elsewhere. @param {string} sessionId */
async function settled(sessionId) {
  let waited = false
  try {
    for (; !selected(); await pause(POLL_MS)) {
      const state = await call('state', { sessionId }).catch((error) => NO_ANSWER.includes(error.code) ? undefined : {})
      if (state && !state.changing) return { successor: state.successor, waited }
      if (state && !waited) showProgress(t('working'))
      waited ||= Boolean(state)
    }
    return {}
  } finally {
    if (waited) hideToast()
  }
}
