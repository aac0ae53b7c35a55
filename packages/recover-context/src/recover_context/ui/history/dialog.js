// History: a page of a session's turns. Each action leads to the usual preview.

import { call, h, isRunning, React, services, t, ui, useSnapshot } from '../dsh.js'
import { showDialog } from '../overlay.js'
import { useAnswer } from '../preview/answer.js'
import { rewindTo } from '../rewinding.js'
import { explain } from '../format.js'
import { Turn } from './turn.js'

/** Opens at the question's turn. If the user cancels a preview, History comes back. @param {Rewind.HistoryView} question */
export async function showHistory({ sessionId, turn, step }) {
  /** @type {Rewind.Question[]} */
  const chosen = []
  await showDialog(HistoryDialog, { start: { sessionId, turn, step }, choose: (/** @type {Rewind.Question} */ point) => chosen.push(point) })
  const [point] = chosen
  if (point && !await rewindTo(point)) await showHistory(point)
}

/** @param {{ start: Rewind.HistoryView, choose(point: Rewind.Question): void, close(): void }} props */
function HistoryDialog({ start, choose, close }) {
  const { sessionId } = start
  const [[view, visits], setView] = React.useState([start, 0])
  /** @param {Rewind.HistoryView} next */
  const visit = (next) => setView([next, visits + 1])
  const isOwn = view.sessionId === sessionId
  /** @param {Omit<Rewind.Question, 'sessionId' | 'attachments'>} point */
  function act(point) {
    choose({ ...point, sessionId, attachments: [] })
    close()
  }
  const title = t(isOwn ? 'history.title' : 'history.title.attempt')
  return h(ui.Modal, { open: true, onClose: close, closeLabel: t('close'), title, className: 'rewind-dialog rewind-history', contentClassName: 'rewind-content' },
    h(Pages, { ...view, key: visits, act: isOwn ? act : undefined, visit },
      !isOwn && h(ui.Button, { size: 'sm', variant: 'outline', onClick: () => visit({ sessionId, turn: view.turn }) }, t('history.back'))))
}

/** Only one page is drawn at a time, however long the session is. @param {Rewind.HistoryProps & Rewind.HistoryView & { children: any }} props */
function Pages({ turn, step, children, ...props }) {
  const { sessionId, visit } = props
  const [{ before, sought }, setPlace] = React.useState({ sought: turn }) // nothing is sought once the user turns a page
  const running = useSnapshot(services.sessions.list, () => isRunning(sessionId))
  const { value: page, error } = useAnswer((request) => call('history', request), { sessionId, before }, running)
  const isFurther = page?.before > sought && !before
  React.useEffect(() => { if (isFurther) setPlace({ before: sought + 1, sought }) }, [isFurther])

  /** @param {any} event */
  function goTo(event) {
    const wanted = Number(event.target.value)
    if (event.key !== 'Enter' || !Number.isInteger(wanted) || wanted < 1) return
    event.preventDefault()
    visit({ sessionId, turn: wanted })
  }

  /** It stays enabled while a page loads, or it would lose the focus. @param {'newer' | 'before'} side @param {string} label */
  const pageButton = (side, label) =>
    h(ui.Button, { size: 'sm', variant: 'outline', disabled: page && !page[side], onClick: () => page && setPlace({ before: page[side] }) }, label)

  /** @type {Rewind.HistoryTurn[]} */
  const turns = page && !isFurther ? page.turns : []
  const hasPages = Boolean(page?.before || before)
  return h(React.Fragment, null,
    (children || hasPages) && h('div', { className: 'rewind-history-bar' }, children,
      hasPages && h(React.Fragment, null,
        h(ui.Input, { className: 'rewind-history-go', inputMode: 'numeric', placeholder: t('history.goTo'), 'aria-label': t('history.goTo'), onKeyDown: goTo }),
        pageButton('newer', t('history.newer')),
        pageButton('before', t('history.older')))),
    h('div', { className: 'rewind-files', key: before },
      turns.map((each) => h(Turn, { ...props, key: each.turn, turn: each, focused: each.turn === sought, focusedStep: step })),
      !turns.length && h('p', { className: 'rewind-empty', role: error ? 'alert' : 'status' },
        error ? explain(error) : t(page && !isFurther ? 'history.empty' : 'diff.loading'))))
}
