// The turns of History, with the ways to find one. Only one page is drawn at a time, however long the session is.

import { call, h, isRunning, React, services, t, ui, useSnapshot } from '../dsh.js'
import { explain, printable } from '../format.js'
import { useAnswer } from '../preview/answer.js'
import { Turn } from './turn.js'

const FILES = 50
const MAX_FILES = 50_000
const TYPING_MS = 300
const RUNNING_MS = 3000

/** @param {Rewind.HistoryProps & Rewind.HistoryView & { search: Rewind.Search, setSearch(search: Rewind.Search): void }} props */
export function Pages({ turn, step, byTab, search, setSearch, ...props }) {
  const { sessionId, visit } = props
  const [{ before, sought }, setPlace] = React.useState({ sought: turn }) // nothing is sought once the user turns a page
  const [limit, setLimit] = React.useState(FILES)
  const [notice, setNotice] = React.useState('')
  const running = useSnapshot(services.sessions.list, () => isRunning(sessionId))
  const searching = Boolean(search.text?.trim() || search.path)
  const ask = (/** @type {object} */ request) => call(searching ? 'history-search' : 'history', { ...request, limit })
  const { value: page, error } = useAnswer(ask, { sessionId, before, ...searching && search }, `${running} ${limit} ${useTicking(running)}`)
  const isFurther = page?.before > sought && !before
  React.useEffect(() => { if (isFurther) setPlace({ before: sought + 1, sought }) }, [isFurther])

  /** @param {Rewind.Search} next */
  function find(next) {
    setPlace({})
    setSearch(next)
  }

  /** @param {any} event */
  function goTo(event) {
    const wanted = Number(event.target.value)
    if (event.key !== 'Enter' || !Number.isInteger(wanted) || wanted < 1) return
    event.preventDefault()
    visit({ sessionId, turn: wanted })
  }

  const goToFailure = () => call('first-failure', { sessionId })
    .then((found) => found?.turn ? visit({ sessionId, ...found }) : setNotice(t('history.failure.none')), (failure) => setNotice(explain(failure)))

  /** @param {string} label @param {() => unknown} onClick @param {object} [more] */
  const button = (label, onClick, more) => h(ui.Button, { size: 'sm', variant: 'outline', onClick, ...more }, label)
  const showMore = limit < MAX_FILES ? () => setLimit(limit * 10) : undefined

  /** @type {Rewind.HistoryTurn[]} */
  const turns = page && !isFurther ? page.turns : []
  const empty = page && !isFurther ? searching ? 'history.noMatch' : 'history.empty' : 'diff.loading'
  return h(React.Fragment, null,
    h('div', { className: 'rewind-history-bar' },
      search.path
        ? h(React.Fragment, { key: 'versions' },
          h('b', { className: 'rewind-history-search' }, t('history.versions', { path: printable(search.path) })),
          button(t('history.everything'), () => visit({ sessionId, turn }), { autoFocus: true }))
        : h(React.Fragment, null,
          h(SearchBox, { text: search.text ?? '', find: (/** @type {string} */ text) => find({ text }) }),
          button(t('history.failure'), goToFailure)),
      Boolean(page?.before || before) && h(React.Fragment, null,
        h(ui.Input, { className: 'rewind-history-go', inputMode: 'numeric', placeholder: t('history.goTo'), 'aria-label': t('history.goTo'), onKeyDown: goTo }),
        // These stay enabled while a page loads, or they would lose the focus.
        button(t('history.newer'), () => page && setPlace({ before: page.newer ?? undefined }), { disabled: page && !(searching ? before : page.newer) }),
        button(t('history.older'), () => page && setPlace({ before: page.before }), { disabled: page && !page.before }))),
    notice && h('div', { className: 'rewind-count', role: 'status' }, notice),
    h('div', { className: 'rewind-files', key: JSON.stringify([before, search]), onKeyDown: moveByArrow },
      turns.map((each) => h(Turn, {
        ...props, key: each.turn, turn: each, showMore, running: running && each.unfinished, showVersions: (/** @type {string} */ path) => find({ path }),
        unfolded: searching || each.turn === sought, focused: each.turn === sought && !byTab, focusedStep: step,
      })),
      !turns.length && h('p', { className: 'rewind-empty', role: error ? 'alert' : 'status' }, error ? explain(error) : t(empty))))
}

/** @param {{ text: string, find(text: string): void }} props */
function SearchBox({ text, find }) {
  const [typed, setTyped] = React.useState(text)
  React.useEffect(() => {
    const timer = typed === text ? undefined : setTimeout(() => find(typed), TYPING_MS)
    return () => clearTimeout(timer)
  }, [typed])
  /** Escape empties the box before it closes the dialog. @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== 'Escape' || !typed) return
    event.preventDefault()
    setTyped('')
  }
  return h(ui.Input, {
    className: 'rewind-filter rewind-history-search', type: 'search', icon: h(ui.IconSearchOutlineRegular), placeholder: t('history.search'), 'aria-label': t('history.search'),
    value: typed, onKeyDown, onChange: (/** @type {any} */ event) => setTyped(event.target.value),
  })
}

/** Tab visits every button, so ↑ and ↓ go by whole turns and steps. @param {any} event */
function moveByArrow(event) {
  const distance = /** @type {Record<string, number>} */ ({ ArrowDown: 1, ArrowUp: -1 })[event.key]
  if (!distance || event.target.closest('.rewind-diff')) return
  const stops = [...event.currentTarget.querySelectorAll('header > .rewind-file, [data-step]')]
  const at = stops.findLastIndex((stop) => stop === event.target || stop.compareDocumentPosition(event.target) & Node.DOCUMENT_POSITION_FOLLOWING)
  event.preventDefault()
  stops[at + distance]?.focus()
}

/** A number that grows every few seconds while `on`. @param {boolean} on */
function useTicking(on) {
  const [ticks, tick] = React.useReducer((/** @type {number} */ n) => n + 1, 0)
  React.useEffect(() => {
    const timer = on ? setInterval(tick, RUNNING_MS) : undefined
    return () => clearInterval(timer)
  }, [on])
  return ticks
}
