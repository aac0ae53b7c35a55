// Sends a rewind, revert or undo, and sees it through a lost answer or a reload of the page.
// The request is sent again with the same `requestId`, and the Python side then repeats its first answer.

import { attach } from './attachments.js'
import { addTyped, draftOf, typedIn } from './drafts.js'
import { call, composerOf, NO_ANSWER, pause, services, stateOf, t, until } from './dsh.js'
import { explain } from './format.js'
import { goOnIn, holding, isArchived } from './navigation.js'
import { recall, remember } from './remembered.js'

const PENDING = 'pending'
const RESEND_MS = 1000
const PATIENCE_MS = 20_000
/** With its session archived, an operation has certainly begun. It is worth a longer wait. */
const PATIENCE_ARCHIVED_MS = 120_000
/** An older request is not sent again after a reload, since it might start a rewind that the user has forgotten. */
const FRESH_MS = 300_000
const SENDING_MS = 30_000
const LISTING_MS = 60_000

/** @type {Map<string, Promise<unknown>>} */
const underWay = new Map()

/** Settles when this tab's operation on the session has ended. Undefined if there is none. @param {string} sessionId */
export const ownOperation = (sessionId) => underWay.get(sessionId)

/**
 * Carry out `job`, and open the session that it leads to. Throws the refusal, if there is one.
 * @param {Rewind.Job} job @param {Partial<Rewind.Luggage>} luggage @returns {Promise<Rewind.Outcome>}
 */
export function perform(job, { typed = () => typedIn(job.sessionId), asked } = {}) {
  // `crypto.randomUUID` is missing on a page that is served over plain HTTP from another machine.
  const requestId = crypto.getRandomValues(new Uint32Array(4)).join('-')
  const sent = { ...job, request: { ...job.request, requestId }, drafts: typed().drafts }
  remember(PENDING, { job: sent, at: Date.now() }, sessionStorage)
  return track(job.sessionId, seeThrough(sent, { typed, asked }))
}

/** The operation that a reload cut short, if any, taken up again. */
export function resumeAfterReload() {
  /** @type {{ job: Rewind.Job, at: number } | null} */
  const pending = recall(PENDING, sessionStorage)
  if (!pending || Date.now() - pending.at > FRESH_MS) return undefined
  const { job } = pending
  const listed = until(services.sessions.list, (list) => list.byId[job.sessionId], LISTING_MS)
  return { job, outcome: track(job.sessionId, listed.then(() => seeThrough(job, { typed: () => ({ drafts: job.drafts ?? [], files: [] }) }))) }
}

/** @param {string} sessionId @param {Promise<Rewind.Outcome>} work */
function track(sessionId, work) {
  const ended = work.finally(() => {
    remember(PENDING, null, sessionStorage)
    underWay.delete(sessionId)
  })
  underWay.set(sessionId, ended.catch(() => undefined))
  return ended
}

/** @param {Rewind.Job} job @param {Rewind.Luggage} luggage */
const seeThrough = (job, { typed, asked }) => holding(job.sessionId, async () => {
  const outcome = await sendUntilAnswered(job)
  const { sessionId } = outcome
  if (sessionId === job.sessionId) {
    await stateOf(sessionId).refresh()
    return outcome
  }
  const { ask } = job
  await goOnIn(job.sessionId, sessionId, typed(), {
    withQuestion: ask === undefined,
    first: ask === undefined ? undefined : () => askFromComposer(sessionId, ask, asked).catch((error) => { outcome.unsent = explain(error) }),
  })
  return outcome
})

/** @param {Rewind.Job} job @returns {Promise<Rewind.Outcome>} */
async function sendUntilAnswered({ route, request, sessionId }) {
  for (let firstLoss; ; await pause(RESEND_MS)) {
    try {
      return await call(route, request)
    } catch (/** @type {any} */ error) {
      if (![...NO_ANSWER, 'unfinished'].includes(error.code)) throw error
      firstLoss ??= Date.now()
      if (Date.now() - firstLoss > (isArchived(sessionId) ? PATIENCE_ARCHIVED_MS : PATIENCE_MS)) throw error
    }
  }
}

/** @param {string} sessionId @param {string} text @param {File[] | undefined} files Undefined if a reload has lost them. */
async function askFromComposer(sessionId, text, files) {
  const composer = composerOf(sessionId)
  // Tabs share one draft, and another tab may have got here first with its unsent text. That must not be sent.
  const found = composer.draftSnapshot
  composer.setDraft(draftOf(text))
  try {
    if (!files) throw Object.assign(new Error(), { code: 'attachments-lost' })
    await attach(sessionId, files)
    composer.submit()
    await until(composer.state, () => !composer.draftInitializationBlocked(), text ? SENDING_MS : 0)
    // dsh puts back what it could not send.
    if (text && !composer.draftInitializationBlocked() && composer.snapshot.draft.includes(text)) throw new Error(t('done.textKept'))
  } finally {
    if (found.text.trim() !== text) addTyped(sessionId, { drafts: [found], files: [] })
  }
}
