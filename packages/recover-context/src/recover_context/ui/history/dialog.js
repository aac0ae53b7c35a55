// History: a session's turns, attempts and marks. Each action leads to the usual preview.

import { h, React, t, ui } from '../dsh.js'
import { showDialog } from '../overlay.js'
import { rewindTo } from '../rewinding.js'
import { Attempts } from './attempts.js'
import { Marks } from './marks.js'
import { Pages } from './pages.js'

/** Opens at the question's turn. If the user cancels a preview, History comes back. @param {Rewind.HistoryView} start */
export async function showHistory({ sessionId, turn, step, tab, search }) {
  /** @type {[Rewind.Question, Partial<Rewind.HistoryView>][]} */
  const chosen = []
  await showDialog(HistoryDialog, { start: { sessionId, turn, step, tab, search }, choose: chosen.push.bind(chosen) })
  const [[point, place] = []] = chosen
  if (point && !await rewindTo(point)) await showHistory({ ...point, ...place })
}

/** @param {{ start: Rewind.HistoryView, choose(chosen: [object, object]): void, close(): void }} props */
function HistoryDialog({ start, choose, close }) {
  const { sessionId } = start
  const [[view, visits], setView] = React.useState([start, 0])
  const [search, setSearch] = React.useState(start.search ?? {})
  const { tab = 'turns' } = view
  /** @param {Rewind.HistoryView} next */
  function visit(next) {
    setSearch({})
    setView([next, visits + 1])
  }
  const isOwn = view.sessionId === sessionId
  /** @param {Partial<Rewind.Question>} point */
  function act(point) {
    choose([{ turn: view.turn, text: '', ...point, sessionId, attachments: [] }, { tab, search }])
    close()
  }
  const options = ['turns', 'attempts', 'marks'].map((value) => ({ value, label: t(`history.tab.${value}`) }))
  const title = t(isOwn ? 'history.title' : 'history.title.attempt')
  const Panel = tab === 'attempts' ? Attempts : tab === 'marks' ? Marks : Pages
  return h(ui.Modal, { open: true, onClose: close, closeLabel: t('close'), title, className: 'rewind-dialog rewind-history', contentClassName: 'rewind-content' },
    h('div', { className: 'rewind-modes' }, isOwn
      ? h(ui.SegmentedControl, {
        id: 'rewind-history', label: title, value: tab, options,
        onChange: (/** @type {string} */ next) => visit({ sessionId, turn: view.turn, tab: next, byTab: true }),
      })
      : h(ui.Button, { size: 'sm', variant: 'outline', autoFocus: true, onClick: () => visit({ sessionId, turn: start.turn }) }, t('history.back'))),
    h('div', { className: 'rewind-history-panel', ...isOwn && { id: `rewind-history-${tab}-panel`, role: 'tabpanel', 'aria-labelledby': `rewind-history-${tab}` } },
      h(Panel, { ...view, key: visits, act: isOwn ? act : undefined, visit, search, setSearch })))
}
