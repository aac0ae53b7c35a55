// ↶: the preview, then the new session with the question back in its composer.

import { attach, download } from './attachments.js'
import { call, composerOf, stateOf, t } from './dsh.js'
import { holding, open } from './navigation.js'
import { showDialog, showFailure } from './overlay.js'
import { PreviewDialog } from './preview/dialog.js'
import { offerUndo } from './undoing.js'
import { explain } from './wording.js'

/** @param {Rewind.Question} question */
export async function rewindTo(question) {
  const { sessionId } = question
  /** @type {string | undefined} */
  let opened

  /** @type {Rewind.CarryOut} */
  const carryOut = (route, request) => holding(sessionId, async () => {
    const { rewindId, newSessionId } = await call(route, request)
    if (!newSessionId) {
      stateOf(sessionId).refresh()
      return offerUndo(t(route === 'revert' ? 'done.revert' : 'done.files'), sessionId, rewindId)
    }
    await open(newSessionId)
    opened = newSessionId
    composerOf(newSessionId).setDraft(question.text)
    offerUndo(t('done.rewind'), newSessionId, rewindId)
    await download(question).then((files) => { attach(newSessionId, files) }, (error) => showFailure(explain(error)))
  })

  await showDialog(PreviewDialog, { question, carryOut })
  // A closing dialog moves the focus, so this waits for it.
  requestAnimationFrame(() => opened && composerOf(opened).focus())
}
