// ↶: the preview, then the new session with the question back in its composer.

import { composerOf } from './dsh.js'
import { holding, selected } from './navigation.js'
import { perform } from './operations.js'
import { showDialog } from './overlay.js'
import { PreviewDialog } from './preview/dialog.js'
import { report } from './undoing.js'

/** Resolves to whether the user went through with it. @param {Rewind.Question} question */
export async function rewindTo(question) {
  const { sessionId } = question
  let carriedOut = false

  /** @type {Rewind.CarryOut} */
  async function carryOut(route, request) {
    const reverted = question.step ? 'done.revertStep' : 'done.revert'
    const filesOnly = request.what === 'files'
    const done = route === 'switch' ? 'done.switch' : route === 'revert' && !question.change ? reverted : filesOnly ? 'done.files' : 'done.rewind'
    report(done, await perform({ route, request, sessionId, done }))
    carriedOut = true
  }

  // Another tab may archive the session meanwhile, and dsh would then discard its composer.
  await holding(sessionId, () => showDialog(PreviewDialog, { question, carryOut }))
  // A closing dialog moves the focus, so this waits for it.
  requestAnimationFrame(() => {
    const opened = selected()
    if (opened && opened !== sessionId) composerOf(opened).focus()
  })
  return carriedOut
}
