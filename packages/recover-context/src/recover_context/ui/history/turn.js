// One turn of History: its steps in order, with other people's edits between them.

import { h, React, t, ui } from '../dsh.js'
import { RevertIcon, RewindIcon } from '../icon.js'
import { pointIn, printable } from '../format.js'
import { Files, IconButton } from './files.js'

/** @param {Rewind.HistoryProps & { turn: Rewind.HistoryTurn, focused: boolean, focusedStep?: number }} props */
export function Turn({ sessionId, act, visit, turn, focused, focusedStep }) {
  const [open, setOpen] = React.useState(focused)
  const scrollTo = React.useCallback((/** @type {HTMLElement | null} */ section) => {
    if (!focused || !section) return
    section.scrollIntoView({ block: 'nearest' })
    const target = /** @type {HTMLElement} */ (section.querySelector(`[data-step="${focusedStep}"]`) ?? section.querySelector('button'))
    target.focus()
  }, [])
  const { steps, edits, attempts, snapshot } = turn
  const label = t('history.turn', { turn: turn.turn })
  const tests = steps.findLast((step) => step.tests)?.tests

  /** What can be done at a step, or with none, at the whole turn. @param {number} [step] */
  const actAt = (step) => act && ((/** @type {object} */ how) => act({ turn: turn.turn, step, text: turn.question ?? '', ...how }))
  /** @param {number | null} step */
  const editsAfter = (step) => edits.filter(({ afterStep }) => afterStep === step).map((edit) =>
    h('li', { key: `${step} ${edit.author}`, className: 'rewind-history-edit' },
      h('div', { className: 'rewind-row' }, h('span', { className: 'rewind-history-number' }, h(ui.IconEditOutlineRegular)), t(`history.edit.${edit.author}`)),
      h(Files, { sessionId, list: edit })))

  return h('section', { className: 'rewind-group', 'aria-label': label, ref: scrollTo },
    h('header', null,
      h('button', { type: 'button', className: 'rewind-file', 'aria-expanded': open, onClick: () => setOpen(!open) },
        h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' }),
        h('b', null, label),
        h('span', { className: 'rewind-history-text', title: turn.question }, turn.question ?? t('history.noQuestion'))),
      h('span', { className: 'rewind-history-tags' },
        h(Tests, { tests }),
        edits.some(({ author }) => author === 'user') && h(ui.Tag, { tone: 'outline' }, t('history.edited')),
        attempts.length > 0 && h('span', { className: 'rewind-count' }, t('history.attempts', { n: attempts.length + 1 })),
        snapshot !== 'kept' && h(ui.Tag, { tone: 'outline' }, t(`history.snapshot.${snapshot}`)),
        turn.fileCount > 0 && h('span', { className: 'rewind-count' }, t('history.files', { n: turn.fileCount }))),
      h(Actions, { point: { turn: turn.turn }, act: actAt(), changed: turn.fileCount > 0 })),
    open && h('ul', null,
      attempts.length > 0 && h('li', { className: 'rewind-row rewind-history-attempts' }, attempts.map((attempt, index) =>
        h(ui.Button, { key: index, size: 'sm', variant: 'outline', onClick: () => visit({ sessionId: attempt.sessionId, turn: turn.turn }) },
          t(attempt.step ? 'history.attempt.step' : 'history.attempt', { n: index + 1, step: attempt.step ?? 0 })))),
      editsAfter(0),
      steps.map((step) => [h(Step, { key: step.step, sessionId, turn: turn.turn, step, act: actAt(step.step) }), ...editsAfter(step.step)]),
      !steps.length && h('li', null,
        h('div', { className: 'rewind-row rewind-count' }, t('history.whole')),
        h(Files, { sessionId, list: turn, point: { turn: turn.turn }, act: actAt() })),
      editsAfter(null)))
}

/** @param {{ sessionId: string, turn: number, step: Rewind.HistoryStep, act?: (how: object) => void }} props */
function Step({ sessionId, turn, step, act }) {
  const point = { turn, step: step.step }
  const calls = step.calls.map(({ tool, summary }, key) =>
    h('div', { key, className: 'rewind-history-text', title: summary }, h('b', null, printable(tool)), ' ', h('code', null, printable(summary))))
  return h('li', { 'aria-label': t('history.step', { step: step.step }), 'data-step': step.step, tabIndex: -1 },
    h('div', { className: 'rewind-row' },
      h('span', { className: 'rewind-history-number' }, `${turn}.${step.step}`),
      h('div', { className: 'rewind-history-calls' }, calls.length ? calls : h('span', { className: 'rewind-count' }, t('history.answer'))),
      h('span', { className: 'rewind-history-tags' }, h(Tests, { tests: step.tests })),
      h(Actions, { point, act, changed: step.fileCount > 0 })),
    h(Files, { sessionId, list: step, point, act }))
}

/** @param {{ tests?: string | null }} props */
const Tests = ({ tests }) => tests ? h(ui.Tag, { tone: tests === 'passed' ? 'success' : 'danger' }, t(`history.tests.${tests}`)) : null

/** Another attempt is only looked at, so it has no `act`. @param {{ point: Rewind.Point, act?: (how: object) => void, changed: boolean }} props */
const Actions = ({ point, act, changed }) => act ? h('span', { className: 'rewind-history-actions' },
  changed && h(IconButton, { label: t('history.revert', pointIn(point)), Icon: RevertIcon, onClick: () => act({ revert: true }) }),
  h(IconButton, { label: t('history.rewind', pointIn(point)), Icon: RewindIcon, onClick: () => act({}) })) : null
