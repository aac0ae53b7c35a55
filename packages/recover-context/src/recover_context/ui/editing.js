// ✎: the question is edited as an ordinary draft, and sending it rewinds first.
//
// To catch the sending, we replace the composer's `submit` method. A slash command's chip could catch it too, but
// select-all deletes the chip, putting it back breaks an IME composition, and dsh does not restore it after a reload.

import { download, draftFiles } from './attachments.js'
import { draftOf, editIn, saveEdit, setAsideBy, useEditIn, useOwnText } from './drafts.js'
import { call, composerOf, FORCEABLE, NO_ANSWER, React, services, t } from './dsh.js'
import { holding } from './navigation.js'
import { perform } from './operations.js'
import { hideToast, showDialog, showFailure, showProgress, showSuccess } from './overlay.js'
import { fetchView } from './preview/answer.js'
import { requestFor } from './preview/ticks.js'
import { OUTDATED, PreviewDialog } from './preview/dialog.js'
import { report } from './undoing.js'
import { explain } from './format.js'

/** The one command that asks a question. Any other is run in the session as it is. */
const ASKS_IN_PLAN_MODE = /^\s*\/plan\s+(?!off\s*$)\S/
/** dsh attaches any other type as a file. */
const IMAGE = /^image\/(png|jpeg|webp|gif)$/

/** @param {Rewind.Question} shown The question as the chat shows it. */
export async function startEditing(shown) {
  const { sessionId, turn } = shown
  // The chat has only the labels of @mentions, not the sessions that they refer to.
  const question = shown.hasMentions ? { ...shown, ...await call('question', { sessionId, turn }) } : shown
  const composer = composerOf(sessionId)
  const current = editIn(sessionId)
  composer.focus() // first, or the caret would end up before a draft that has an @mention
  if (!current) {
    const { attachmentIds } = composer.snapshot
    saveEdit(sessionId, { question, keepAttachments: true, earlierDraft: composer.draftSnapshot, earlierAttachmentIds: attachmentIds })
    for (const id of attachmentIds) composer.removeAttachment(id)
    composer.setDraft(draftOf(question.text))
  } else if (current.question.turn !== turn) switchTo(question, current)
  else if (!composer.snapshot.draft) composer.setDraft(draftOf(question.text))
}

/** Edit another question, and keep what was typed for the first one. @param {Rewind.Question} question @param {Rewind.Edit} current */
function switchTo(question, current) {
  const composer = composerOf(question.sessionId)
  const { turn, text } = current.question
  const changed = ![text, ''].includes(composer.snapshot.draft)
  const others = { ...current.others, [turn]: changed ? composer.draftSnapshot : undefined }
  saveEdit(question.sessionId, { ...current, question, keepAttachments: true, dropped: [], others })
  composer.setDraft(others[question.turn] ?? draftOf(question.text))
  if (changed) showSuccess(t('edit.setAside', { turn }))
}

/** Leave edit mode, with the composer as it was before. @param {Rewind.Edit} edit */
export function stopEditing({ question, earlierDraft, earlierAttachmentIds }) {
  const composer = composerOf(question.sessionId)
  for (const id of composer.snapshot.attachmentIds) {
    composer.removeAttachment(id)
    services.conversation.releaseDraftAttachment(id)
  }
  composer.setDraft(earlierDraft)
  composer.addAttachments(earlierAttachmentIds) // after a reload they are gone, and dsh drops the ids
  saveEdit(question.sessionId, null)
}

/** The positions of the question's attachments that the user has unticked. @param {Rewind.Edit} edit */
export const droppedBy = ({ question, keepAttachments, dropped = [] }) => keepAttachments ? dropped : question.attachments.map((_, index) => index)

/** The edit under way in this session, if any. While the caller is mounted, sending submits it. @param {string} sessionId */
export function useEdit(sessionId) {
  const edit = useEditIn(sessionId)
  useOwnText(sessionId, Boolean(edit))
  React.useLayoutEffect(() => {
    if (!edit) return
    if (edit.sent) return stopEditing(edit)
    const composer = composerOf(sessionId)
    const send = composer.submit.bind(composer)
    composer.submit = (/** @type {unknown[]} */ ...how) => {
      const { phase, draft, attachmentIds } = composer.snapshot
      if (ASKS_IN_PLAN_MODE.test(draft)) return submit(edit)
      if (phase !== 'plain') return send(...how) // a command, picked from the menu
      if (!draft.trim().startsWith('/')) return submit(edit)
      // Only dsh knows whether the text is a command, or just starts with a path. It runs some commands at once.
      composer.deps.inputTriggers().adjudicate(draft.trim(), new AbortController().signal, { attachments: attachmentIds.length }).then(
        (/** @type {unknown} */ command) => command === undefined ? submit(edit) : command !== 'handled' && send(...how),
        (/** @type {Error} */ error) => composer.notify('error', error.message))
    }
    return () => { delete composer.submit }
  }, [sessionId, edit])
  return edit
}

/** @type {Set<string>} */
const submitting = new Set()

/** @param {Rewind.Edit} edit @param review Whether to show the preview even if nothing in it needs a look. */
export async function submit(edit, review = false) {
  const { question } = edit
  const { sessionId } = question
  const { draft, attachmentIds } = composerOf(sessionId).snapshot
  const text = draft.trim()
  if (submitting.has(sessionId) || !(text || attachmentIds.length)) return
  const added = draftFiles(attachmentIds)
  /** @type {Rewind.CarryOut} */
  const carryOut = (_, request) => holding(sessionId, () => rewindAndAsk(edit, text, added, request))

  submitting.add(sessionId)
  services.conversation.blocks.set(sessionId, { reason: t('working') })
  try {
    const { done, refused } = review ? {} : await tryAtOnce(question, carryOut)
    if (done) return
    hideToast()
    await showDialog(PreviewDialog, { question: { ...question, text }, asking: true, refused, carryOut })
  } catch (/** @type {any} */ error) {
    showFailure(explain(error))
  } finally {
    submitting.delete(sessionId)
    services.conversation.blocks.set(sessionId, undefined)
  }
}

/**
 * Rewinds, unless there is something for the user to see first.
 * @param {Rewind.Question} question @param {Rewind.CarryOut} carryOut @returns {Promise<{ done?: true, refused?: Error }>}
 */
async function tryAtOnce({ sessionId, turn }, carryOut) {
  showProgress(t('working'))
  // Without a plan, the dialog says why and offers to rewind the conversation alone.
  const view = await fetchView({ sessionId, turn }).catch((error) => { if ([...NO_ANSWER, 'plugin-off'].includes(error.code)) throw error })
  if (!view || view.needsReview) return {}
  try {
    await carryOut('rewind', { sessionId, turn, ...requestFor(view, {}) })
    return { done: true }
  } catch (/** @type {any} */ error) {
    if ([...FORCEABLE, 'store-failed'].includes(error.code)) return { refused: error }
    if (OUTDATED.includes(error.code)) return {}
    throw error
  }
}

/** @param {Rewind.Edit} edit @param {string} text @param {File[]} added @param {object} request */
async function rewindAndAsk(edit, text, added, request) {
  const { question } = edit
  const dropAttachments = droppedBy(edit)
  const job = { route: /** @type {const} */ ('rewind'), sessionId: question.sessionId, done: 'done.edit' }
  const aside = { typed: () => setAsideBy(edit) }
  // The Python side can ask with the question's own attachments. New ones, and a command, have to be sent from the composer.
  const asked = (added.length > 0 || ASKS_IN_PLAN_MODE.test(text)) && [...await download(question, dropAttachments), ...added]
  const outcome = asked
    ? await perform({ ...job, request: { ...request, addsImages: asked.some(({ type }) => IMAGE.test(type)) }, ask: text }, { ...aside, asked })
    : await perform({ ...job, request: { ...request, text, dropAttachments, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone } }, aside)
  report(job.done, outcome)
}
