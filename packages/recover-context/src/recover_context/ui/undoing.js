// Saying what an operation did, and taking it back. Undo is one click, unless its preview has something to show.

import { call, FORCEABLE, h, stateOf, t, ui } from './dsh.js'
import { refocus } from './navigation.js'
import { perform } from './operations.js'
import { hideToast, showDialog, showFailure, showProgress, showSuccess } from './overlay.js'
import { explain } from './format.js'

/** @type {Set<string>} */
const underWay = new Set()

/**
 * The toast after an operation.
 * @param {string} done The key of its first sentence.
 * @param {Partial<Rewind.Outcome> & { sessionId: string }} outcome
 */
export function report(done, { sessionId, account, leftUndone = [], jobs = [], undoable, unsent }) {
  const idle = account?.changed === 0 && (done === 'done.files' || done === 'done.revert')
  const opening = unsent ? t('done.rewind') + unsent : !idle ? t(done) : account.uncertain.count ? '' : t('done.nothing')
  const sentences = [opening, ...leftUndone, ...jobs.map((job) => t('done.job', { job })), undoable ? '' : t('done.unsaved')]
  const way = done === 'done.undo' ? 'redo' : 'undo'
  const offer = undoable && !idle && stateOf(sessionId).get().value?.[way]
  const show = unsent || (done === 'done.switch' && leftUndone.length) ? showFailure : showSuccess
  show(sentences.join(''), offer ? [{ label: t(way), onClick: () => undo(sessionId, offer, way) }] : [])
}

/** @param {string} sessionId The session on the screen. @param {Rewind.Offer} offer @param {'undo' | 'redo'} way */
export async function undo(sessionId, offer, way) {
  const { rewindId } = offer

  /** @param {() => Promise<void>} step */
  async function showingProgress(step) {
    if (underWay.has(rewindId)) return
    underWay.add(rewindId)
    showProgress(t('undo.working'))
    await step().catch((error) => showFailure(explain(error))).finally(() => underWay.delete(rewindId))
  }

  async function review() {
    /** @type {Rewind.UndoPreview} */
    const preview = await call('preview-undo', { rewindId })
    if (!preview.needsReview) return send({})
    const choices = { force: Boolean(preview.veto) }
    decide(preview.notes.map(({ text }) => text), preview.conflictCount
      ? { [`${way}.overwrite`]: { ...choices, onConflict: 'overwrite' }, [`${way}.keep`]: { ...choices, onConflict: 'keep' } }
      : { [preview.veto ? `${way}.force` : way]: choices })
  }

  /** @param {object} choices */
  async function send(choices) {
    const done = way === 'undo' ? 'done.undo' : 'done.rewind'
    try {
      report(done, await perform({ route: 'undo', request: { rewindId, ...choices }, sessionId, done }))
      refocus()
    } catch (/** @type {any} */ error) {
      if (!FORCEABLE.includes(error.code)) throw error
      decide([explain(error)], { [`${way}.force`]: { ...choices, force: true } })
    }
  }

  /** @param {string[]} lines @param {Record<string, object>} options The choices to send, by the key of their label. The last is the usual one. */
  function decide(lines, options) {
    hideToast()
    const choose = (/** @type {object} */ choices) => showingProgress(() => send(choices))
    showDialog(UndoDialog, { title: t(`${way}.title`), lines, options: Object.entries(options), choose })
  }

  await showingProgress(review)
}

/** @param {{ title: string, lines: string[], options: [string, object][], choose(choices: object): void, close(): void }} props */
function UndoDialog({ title, lines, options, choose, close }) {
  const buttons = options.map(([label, choices], index) => h(ui.Button, {
    key: label,
    variant: index === options.length - 1 ? 'primary' : 'outline',
    onClick() {
      close()
      choose(choices)
    },
  }, t(label)))
  const footer = [h(ui.Button, { key: 'cancel', variant: 'outline', onClick: close }, t('cancel')), ...buttons]
  return h(ui.Modal, { open: true, onClose: close, closeLabel: t('close'), title, description: lines.join('\n\n'), className: 'rewind-undo-dialog', footer })
}
