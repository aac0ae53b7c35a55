// One turn of History: its steps in order, with other people's edits and messages between them.

import { h, React, t, ui } from '../dsh.js'
import { MarkIcon, RevertIcon, RewindIcon } from '../icon.js'
import { pointIn, printable } from '../format.js'
import { Attempt, useAttempts } from './attempts.js'
import { Files, IconButton } from './files.js'

/** @param {Rewind.HistoryProps & Rewind.Listing & { turn: Rewind.HistoryTurn, running: boolean, unfolded: boolean, focused: boolean, focusedStep?: number }} props */
export function Turn({ sessionId, act, visit, showMore, showVersions, turn, running, unfolded, focused, focusedStep }) {
  const [open, setOpen] = React.useState(unfolded)
  const scrollTo = React.useCallback((/** @type {HTMLElement | null} */ section) => {
    if (!focused || !section) return
    section.scrollIntoView({ block: 'nearest' })
    const target = /** @type {HTMLElement} */ (section.querySelector(`[data-step="${focusedStep}"]`) ?? section.querySelector('button'))
    target.focus()
  }, [])
  const { steps, edits, attempts, snapshot } = turn
  const label = t('history.turn', { turn: turn.turn })
  const others = useAttempts(sessionId, open && attempts.length > 0).value?.filter(({ number }) => attempts.some((each) => each.number === number)) ?? []
  const listing = { sessionId, showMore, showVersions }

  /** What can be done at a step, or with none, at the whole turn. @param {number} [step] */
  const actAt = (step) => act && ((/** @type {object} */ how) => act({ turn: turn.turn, step, text: turn.question ?? '', ...how }))
  /** Another attempt is only looked at. @param {number | undefined} step @param {boolean} changed */
  function actions(step, changed) {
    const [point, go] = [{ turn: turn.turn, step }, actAt(step)]
    return go && h('span', { className: 'rewind-history-actions' },
      h(IconButton, { label: t('history.mark.at', pointIn(point)), Icon: MarkIcon, onClick: () => visit({ sessionId, turn: turn.turn, tab: 'marks', marking: point }) }),
      changed && h(IconButton, { label: t('history.revert', pointIn(point)), Icon: RevertIcon, onClick: () => go({ revert: true }) }),
      h(IconButton, { label: t('history.rewind', pointIn(point)), Icon: RewindIcon, onClick: () => go({}) }))
  }

  /** @param {string} text @param {any} [files] */
  const aside = (text, files) => h('li', { className: 'rewind-history-edit' },
    h('div', { className: 'rewind-row' }, h('span', { className: 'rewind-history-number' }, h(ui.IconEditOutlineRegular)), h('span', { className: 'rewind-git-words' }, text)), files)
  /** A restore is taken back by Undo, and not from here. @param {Rewind.HistoryTurn['edits'][0]} edit */
  const editRow = (edit) => aside(t(`history.edit.${edit.author}`),
    h(Files, { ...listing, list: edit, act: act && edit.author !== 'rewind' ? (/** @type {object} */ how) => act({ turn: turn.turn, ...how }) : undefined }))
  /** Each with the place that it has among the steps. @type {[number, string, any][]} */
  const rows = [
    ...steps.map((step) => [step.step, 'step', h(Step, { ...listing, turn: turn.turn, step, act: actAt(step.step) }, actions(step.step, step.fileCount > 0))]),
    ...edits.map((edit) => [(edit.afterStep ?? Infinity) + 0.5, edit.author, editRow(edit)]),
    ...turn.steering.map(({ afterStep, text }, index) => [afterStep + 0.5, index, aside(t('history.steering', { text }))]),
  ].map(([place, name, row]) => [place, `${place} ${name}`, row])

  return h('section', { className: 'rewind-group', 'aria-label': label, ref: scrollTo },
    h('header', null,
      h('button', { type: 'button', className: 'rewind-file', 'aria-expanded': open, onClick: () => setOpen(!open) },
        h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' }),
        h('b', null, label),
        h('span', { className: 'rewind-history-text', title: turn.question }, turn.question ?? t('history.noQuestion'))),
      h('span', { className: 'rewind-history-tags' },
        running && h(ui.Tag, { tone: 'info' }, t('history.running')),
        h(Tests, { tests: turn.tests, outdated: turn.testsOutdated }),
        edits.some(({ author }) => author === 'user') && h(ui.Tag, { tone: 'outline' }, t('history.edited')),
        attempts.length > 0 && h('span', { className: 'rewind-count' }, t('history.attempts', { n: attempts.length + 1 })),
        snapshot !== 'kept' && h(ui.Tag, { tone: 'outline' }, t(`history.snapshot.${snapshot}`)),
        turn.fileCount > 0 && h('span', { className: 'rewind-count' }, t('history.files', { n: turn.fileCount }))),
      actions(undefined, turn.fileCount > 0)),
    open && h('ul', null,
      others.map((attempt) => h('li', { key: attempt.number }, h(Attempt, { sessionId, act, visit, attempt }))),
      turn.whole && h('li', null,
        h('div', { className: 'rewind-row rewind-count' }, t('history.whole')),
        h(Files, { ...listing, list: turn, point: { turn: turn.turn }, act: actAt() })),
      rows.sort(([a], [b]) => a - b || 0).map(([, key, row]) => h(React.Fragment, { key }, row))))
}

/** @param {Rewind.Listing & { turn: number, step: Rewind.HistoryStep, children: any }} props */
function Step({ turn, step, children, ...listing }) {
  const calls = step.calls.map(({ tool, summary }, key) =>
    h('div', { key, className: 'rewind-history-text', title: summary }, h('b', null, printable(tool)), ' ', h('code', null, printable(summary))))
  const failed = step.tests !== 'failed' && step.calls.some((call) => call.failed)
  return h('li', { 'aria-label': t('history.step', { step: step.step }), 'data-step': step.step, tabIndex: -1 },
    h('div', { className: 'rewind-row' },
      h('span', { className: 'rewind-history-number' }, `${turn}.${step.step}`),
      h('div', { className: 'rewind-history-calls' }, calls.length ? calls : h('span', { className: 'rewind-count' }, t('history.answer'))),
      h('span', { className: 'rewind-history-tags' }, failed && h(ui.Tag, { tone: 'danger' }, t('history.failed')), h(Tests, { tests: step.tests })),
      children),
    h(Files, { ...listing, list: step, point: { turn, step: step.step } }))
}

/** @param {{ tests?: string | null, outdated?: boolean }} props */
const Tests = ({ tests, outdated }) => tests
  ? h(ui.Tag, { tone: outdated ? 'outline' : tests === 'passed' ? 'success' : 'danger' }, t(`history.tests.${tests}${outdated ? '.outdated' : ''}`))
  : null
