// The files of a plan, in their groups, with a filter once there are many. Conflicts come first, then `children`.

import { h, React, t, ui } from '../dsh.js'
import { useDiffs } from './answer.js'
import { isQuestion, isTicked, withTicks } from './ticks.js'
import { Group } from './group.js'

/** With up to this many rows, all diffs are fetched at once, to show their sizes. With more, each is fetched when opened. */
const FEW = 20

/**
 * @param {{ target: { sessionId: string }, view: Rewind.View, stale?: boolean,
 *   hunks: Rewind.KeptHunks, setHunks(hunks: Rewind.KeptHunks): void, children: any,
 *   ticks: Rewind.Ticks, setTicks(ticks: Rewind.Ticks): void, filter: string, setFilter(filter: string): void }} props
 */
export function Files({ target, view, stale, ticks, setTicks, hunks, setHunks, filter, setFilter, children }) {
  const { planId } = view.request
  const all = view.groups.flatMap(({ rows }) => rows)
  const paths = all.length > FEW ? [] : all.filter(({ hasDiff }) => hasDiff).map(({ path }) => path)
  const diffs = useDiffs(paths.length && !stale ? { ...target, paths } : null, planId).value?.diffs ?? []
  const wanted = filter.trim().toLowerCase()
  /** @param {Rewind.Row} row */
  const matches = (row) => (row.paths ?? [row.path]).some((path) => path.toLowerCase().includes(wanted))
  /** Escape empties the filter. It would otherwise close the dialog, and lose the user's ticks. @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== 'Escape' || !filter) return
    event.preventDefault()
    setFilter('')
  }
  /** @param {Rewind.Group} group */
  const draw = (group) => h(Group, {
    key: group.id, group, target, diffs, planId, hunks, setHunks, rows: isQuestion(group) ? group.rows : group.rows.filter(matches), filtered: Boolean(wanted),
    ticked: (/** @type {Rewind.Row} */ row) => isTicked(ticks, group, row),
    tick: (/** @type {Rewind.Row[]} */ rows, /** @type {boolean} */ value) => setTicks(withTicks(ticks, group, rows, value)),
  })
  return h(React.Fragment, null,
    view.groups.filter(isQuestion).map(draw),
    children,
    (all.length > FEW || filter) && h(ui.Input, {
      className: 'rewind-filter', type: 'search', icon: h(ui.IconSearchOutlineRegular), placeholder: t('filter'), 'aria-label': t('filter'),
      value: filter, onKeyDown, onChange: (/** @type {any} */ event) => setFilter(event.target.value),
    }),
    !all.some(matches) && h('p', { className: 'rewind-empty' }, t(all.length ? 'filter.none' : 'files.none')),
    view.groups.filter((group) => !isQuestion(group)).map(draw))
}
