// ✎: the question is edited as an ordinary draft, and sending it rewinds first.
//
// A slash command's chip could catch the sending too, but select-all deletes it, putting it back would break an IME
// composition, and dsh does not restore it after a reload. So the composer's `submit` is stood in for instead.

import { attach, download, draftFiles } from './attachments.js'
import { call, composerOf, React, services, t } from './dsh.js'
import { holding, open } from './navigation.js'
import { hideToast, showDialog, showFailure, showProgress } from './overlay.js'
import { needsAttention, requestFor } from './preview/choices.js'
import { PreviewDialog, WORTH_A_LOOK } from './preview/dialog.js'
import { recall, remember, useRemembered } from './remembered.js'
import { offerUndo } from './undoing.js'
import { explain } from './wording.js'

/** @param {string} sessionId */
const keyOf = (sessionId) => `edit.${sessionId}`

/** @param {Rewind.Edit} edit */
export const saveEdit = (edit) => remember(keyOf(edit.question.sessionId), edit)

/** @param {Rewind.Question} question */
export function startEditing(question) {
  const composer = composerOf(question.sessionId)
  /** @type {Rewind.Edit | null} */
  const current = recall(keyOf(question.sessionId))
  const { attachmentIds } = composer.snapshot
  const { earlierDraft, earlierAttachmentIds } = current ?? { earlierDraft: composer.draftSnapshot, earlierAttachmentIds: attachmentIds }
  const again = current?.question.turn === question.turn
  saveEdit(again ? current : { question, keepAttachments: true, earlierDraft, earlierAttachmentIds })
  if (!current) for (const id of attachmentIds) composer.removeAttachment(id)
  if (!again || !composer.snapshot.draft) composer.setDraft(question.text)
  composer.focus()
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
  remember(keyOf(question.sessionId), null)
}

/** The edit under way in this session, if any. While the caller is mounted, sending submits it. @param {string} sessionId */
export function useEdit(sessionId) {
  /** @type {Rewind.Edit | null} */
  const edit = useRemembered(keyOf(sessionId))
  React.useLayoutEffect(() => {
    if (!edit) return
    const composer = composerOf(sessionId)
    const send = composer.submit.bind(composer)
    // A command picked from the menu is still a command.
    composer.submit = (/** @type {unknown[]} */ ...how) => composer.snapshot.phase === 'plain' ? submit(edit) : send(...how)
    return () => { delete composer.submit }
  }, [sessionId, edit])
  return edit
}

/** @type {Set<string>} */
const submitting = new Set()

/** @param {Rewind.Edit} edit */
async function submit(edit) {
  const { question } = edit
  const { sessionId, turn } = question
  const { draft, attachmentIds } = composerOf(sessionId).snapshot
  const text = draft.trim()
  if (submitting.has(sessionId) || !(text || attachmentIds.length)) return
  const added = draftFiles(attachmentIds)
  /** @type {Rewind.CarryOut} */
  const carryOut = (_, request) => holding(sessionId, () => rewindAndAsk(edit, text, added, request))

  submitting.add(sessionId)
  services.conversation.blocks.set(sessionId, { reason: t('working') })
  showProgress(t('working'))
  try {
    // If there is no plan, the dialog says why, and offers to rewind the conversation alone.
    const plan = await call('preview', { sessionId, turn }).catch((error) => { if (!isAboutFiles(error)) throw error })
    const needsDialog = !plan || needsAttention(plan) || await carryOut('rewind', { sessionId, turn, ...requestFor(plan, {}) }).then(
      () => false, (error) => { if (WORTH_A_LOOK.includes(error.code)) return true; throw error })
    if (needsDialog) {
      hideToast()
      await showDialog(PreviewDialog, { question: { ...question, text }, asking: true, carryOut })
    }
  } catch (/** @type {any} */ error) {
    showFailure(explain(error))
  } finally {
    submitting.delete(sessionId)
    services.conversation.blocks.set(sessionId, undefined)
  }
}

/** @param {Rewind.Failure} error */
const isAboutFiles = ({ code }) => !['unreachable', 'sidecar-down', 'plugin-off', 'http'].includes(code ?? '')

/** @param {Rewind.Edit} edit @param {string} text @param {File[]} added @param {object} request */
async function rewindAndAsk(edit, text, added, request) {
  const { question, keepAttachments, earlierDraft, earlierAttachmentIds } = edit
  // The Python side can ask with the question's own attachments. New ones have to be sent from here.
  const files = added.length ? [...keepAttachments ? await download(question) : [], ...added] : []
  const { rewindId, newSessionId } = await call('rewind', files.length ? request : { ...request, text, keepAttachments })
  const earlierFiles = draftFiles(earlierAttachmentIds)
  stopEditing(edit)
  await open(newSessionId)
  await holding(newSessionId, async () => {
    const composer = composerOf(newSessionId)
    if (files.length) {
      composer.setDraft(text)
      await attach(newSessionId, files)
      composer.submit()
    }
    // If that sending fails, dsh puts it back only into an empty composer. The earlier draft stays with the old session.
    else {
      composer.setDraft(earlierDraft)
      attach(newSessionId, earlierFiles)
    }
  })
  offerUndo(t('done.edit'), newSessionId, rewindId)
}
