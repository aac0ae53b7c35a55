// The preview: what a rewind would do, the choices about it, and the button that does it.

import { FORCEABLE, h, isRunning, React, services, t, ui, useSnapshot } from '../dsh.js'
import { explain, pointIn } from '../format.js'
import { useAnsweredView } from './answer.js'
import { hunksToKeep, requestFor, tally, withoutParts, withoutYeses } from './ticks.js'
import { Files } from './files.js'
import { GitGroup } from './git.js'
import { Note, ViewNotes } from './notes.js'
import { Overview } from './overview.js'
import { answersFor, Questions, unanswered } from './questions.js'

/** Refusals that call for a new plan. */
export const OUTDATED = ['plan-changed', 'conflict']

/** @typedef {{ what: 'both' | 'files' | 'conversation', everything: boolean, revert: boolean }} Mode */

/**
 * With `asking`, the question has been edited and is sent after the rewind. `refused` is the error of an earlier attempt.
 * @param {{ question: Rewind.Question, asking?: boolean, refused?: Error, carryOut: Rewind.CarryOut, close(): void }} props
 */
export function PreviewDialog({ question, asking, refused, carryOut, close }) {
  const { sessionId, turn, step, only, change, to } = question
  const point = { sessionId, ...to ? { to } : question.point ? { point: question.point } : { turn, step, only, change } }
  const [mode, setMode] = React.useState({ what: only ? 'files' : 'both', everything: false, revert: Boolean(question.revert) })
  const [ticks, setTicks] = React.useState({})
  const [hunks, setHunks] = React.useState({})
  const [said, say] = React.useState({}) // the answers to the questions, which are no ticks: "mine" may still leave a merge
  const [claimed, setClaimed] = React.useState(false) // that what no command explains in git was the agent's
  const [git, setGit] = React.useState('if-safe') // until the user ticks or unticks it
  const [filter, setFilter] = React.useState('')
  const [round, askAgain] = React.useReducer((/** @type {number} */ n) => n + 1, 0)
  const [refusal, setRefusal] = React.useState(refused)
  const [working, setWorking] = React.useState(false)
  useTurnChange(sessionId, () => working || askAgain())

  const what = mode.revert ? 'files' : mode.what
  const target = { ...point, ...mode.revert ? { revert: true } : { scope: mode.everything ? 'everything' : 'agent' } }
  // Without the files, the preview still has to say what else is lost.
  const include = claimed ? ['.git'] : []
  const { view, error, stale, questions, answers } = useAnsweredView(
    what === 'conversation' ? { ...point, what } : target, round, what === 'conversation' ? {} : { git, what, include }, (groups) => answersFor(groups, said))
  const counts = view && what !== 'conversation' ? tally(view, ticks, unanswered(questions, said)) : undefined
  const has = (/** @type {string} */ kind) => Boolean(view?.notes.some((/** @type {Rewind.Note} */ note) => note.kind === kind))
  const decided = counts && !counts.open.length && !has('wait') && (what === 'both' || counts.any || answers.length > 0)
  const ready = !stale && (what === 'conversation' ? view || error : decided)
  const force = FORCEABLE.includes(refusal?.code) || has('veto')
  const leftovers = counts?.totals.leftovers
  const leaveFiles = { label: t('files.skip'), onClick() { setMode({ ...mode, what: 'conversation', revert: false }); setRefusal(undefined) } }
  useLeftoverGuard(Boolean(leftovers))

  async function confirm() {
    if (!ready || working) return
    const files = what === 'conversation' || !view ? {} : { ...requestFor(view, ticks, include), keepHunks: hunksToKeep(view.groups, ticks, hunks) }
    setWorking(true)
    try {
      await carryOut(to ? 'switch' : mode.revert ? 'revert' : 'rewind', { ...target, what, force, ...files })
      close()
    } catch (/** @type {any} */ failure) {
      if (OUTDATED.includes(failure.code)) {
        setTicks(withoutYeses(view?.groups ?? [], withoutParts(view?.groups ?? [], ticks, hunks)))
        setHunks({})
        say(withoutYeses(questions, said))
        askAgain()
      }
      setRefusal(failure)
      setWorking(false)
    }
  }

  const cancel = () => working || close()
  const action = t(force ? 'confirm.force' : has('inexact') ? 'confirm.switch.inexact' : to ? 'confirm.switch' : mode.revert ? 'confirm.revert' : asking ? 'confirm.ask' : 'confirm')
  const label = working ? t('working') : action + (leftovers ? t('confirm.leftovers', { n: leftovers }) : '')
  const footer = h(React.Fragment, null,
    h('span', { className: 'rewind-summary', role: 'status' }, counts && t(counts.open.length ? 'overview.open' : 'overview.undoable')),
    h(ui.Button, { variant: 'outline', disabled: working, onClick: cancel }, t('cancel')),
    // A `disabled` button cannot have the focus. This one has it from the start, so that Enter confirms.
    h(ui.Button, {
      variant: 'primary', className: 'rewind-confirm', 'data-modal-autofocus': true, 'aria-disabled': !ready || working, onClick: confirm,
      icon: working ? h(ui.StateDot, { state: 'ongoing' }) : undefined,
    }, label))

  // What stands in the way is beside the button. Other notes scroll, so that they cannot push a question out of view.
  /** @param {boolean} blocking @returns {Rewind.Note[]} */
  const notesThat = (blocking) => view?.notes.filter((/** @type {Rewind.Note} */ { kind }) => ['veto', 'wait', 'inexact'].includes(kind) === blocking) ?? []
  const notes = h(ViewNotes, { notes: notesThat(false), lookAgain: askAgain })

  function body() {
    if (what === 'conversation') return h(React.Fragment, null, h('p', { className: 'rewind-empty' }, t('files.untouched')), notes)
    if (view) {
      const lists = { target: { ...target, answers: view.request.answers }, view, stale, ticks, setTicks, hunks, setHunks, filter, setFilter }
      const claim = (/** @type {boolean} */ value) => { setClaimed(value); setGit(value || 'if-safe') }
      const gitGroup = view.git && h(GitGroup, { git: view.git, choose: setGit, claimed, claim })
      const gitFirst = to && view.git && !view.git.tickable // it has the way to a whole switch
      const early = h(React.Fragment, null, notes, gitFirst && gitGroup)
      return h(React.Fragment, null,
        h(Overview, { counts, view, notes: notesThat(false).length }),
        h(Questions, { groups: questions, target, planId: view.request.planId, said, say }),
        view.groups.length > 0 || !questions.length ? h(Files, lists, early) : early,
        !gitFirst && gitGroup)
    }
    if (!error) return h('p', { className: 'rewind-empty' }, h(ui.StateDot, { state: 'ongoing' }), t('files.loading'))
    return h('div', { className: 'rewind-empty rewind-no-plan', role: 'alert' },
      h('b', null, t('files.failed')), explain(error),
      h('div', null,
        h(ui.Button, { size: 'sm', variant: 'outline', onClick: askAgain }, t('retry')),
        !only && !to && h(ui.Button, { size: 'sm', variant: 'outline', onClick: leaveFiles.onClick }, leaveFiles.label)))
  }

  const title = t(titleOf(question, mode.revert, asking), { ...pointIn(question), number: to ?? 0, name: question.point ?? '' })
  return h(ui.Modal, { open: true, onClose: cancel, closeLabel: t('close'), title, className: 'rewind-dialog', contentClassName: 'rewind-content', footer },
    question.text && h('blockquote', null, h('span', null, question.text)),
    h('fieldset', { disabled: working },
      !to && !change && h(Modes, { mode: { ...mode, what }, question, asking, change: (/** @type {Partial<Mode>} */ change) => setMode({ ...mode, ...change }) }),
      h('div', { className: 'rewind-files', id: `rewind-what-${what}-panel`, role: 'tabpanel', 'aria-labelledby': `rewind-what-${what}` }, body())),
    !working && h('div', { className: 'rewind-notes' },
      refusal && h(Note, { role: 'alert', action: refusal.code === 'store-failed' && what !== 'conversation' && !only && !to && leaveFiles },
        OUTDATED.includes(refusal.code) ? t('note.outdated') : explain(refusal)),
      h(ViewNotes, { notes: notesThat(true), lookAgain: askAgain })))
}

/** @param {Rewind.Question} question @param {boolean} revert @param {boolean} [asking] */
function titleOf({ step = 0, only, change, point, to }, revert, asking) {
  if (to) return 'title.switch'
  if (point) return point === 'green' ? 'title.green' : 'title.mark'
  if (change) return change.hunk ? 'title.hunk' : 'title.change'
  if (only) return 'title.only'
  if (revert) return step ? 'title.revertStep' : 'title.revert'
  return asking ? 'title.ask' : step > 1 ? 'title.step' : 'title' // a rewind to the first step takes the question too
}

/** @param {{ mode: Mode, question: Rewind.Question, asking?: boolean, change(change: Partial<Mode>): void }} props */
function Modes({ mode, question: { step, only, point }, asking, change }) {
  const options = (asking ? ['both', 'conversation'] : ['both', 'files', 'conversation']).map((value) => ({ value, label: t(`what.${value}`) }))
  /** @param {'everything' | 'revert'} name @param {boolean} disabled @param {string} text */
  const option = (name, disabled, text = name) => h(ui.Checkbox, {
    className: 'rewind-option', label: t(`option.${text}`), title: t(`option.${text}.hint`), disabled, checked: mode[name] && !disabled,
    onChange: (/** @type {boolean} */ value) => change({ [name]: value }),
  })
  return h('div', { className: 'rewind-modes' },
    !only && h(ui.SegmentedControl, { id: 'rewind-what', label: t('what'), value: mode.what, options, onChange: (/** @type {Mode['what']} */ what) => change({ what, revert: false }) }),
    option('everything', mode.what === 'conversation' || mode.revert),
    !asking && !only && !point && option('revert', mode.what === 'conversation', step ? 'revertStep' : 'revert'))
}

/** Enter alone must not delete another conversation's files, so the focus leaves the button for their group. @param {boolean} ticked */
function useLeftoverGuard(ticked) {
  React.useLayoutEffect(() => {
    if (!ticked || !document.activeElement?.matches('.rewind-confirm')) return
    /** @type {HTMLElement | null} */
    const box = document.querySelector('.rewind-group-leftovers input')
    box?.focus()
  }, [ticked])
}

/** A plan from before a turn started or ended is out of date. @param {string} sessionId @param {() => void} onChange */
function useTurnChange(sessionId, onChange) {
  const running = useSnapshot(services.sessions.list, () => isRunning(sessionId))
  const before = React.useRef(running)
  React.useEffect(() => {
    if (before.current !== running) onChange()
    before.current = running
  }, [running])
}
