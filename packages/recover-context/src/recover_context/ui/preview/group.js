// One group of the plan. Only a page of it is drawn, however many paths it has.

import { h, React, t, ui } from '../dsh.js'
import { printable } from '../format.js'
import { isQuestion, keyOf } from './ticks.js'
import { Diff, DiffSize } from './diff.js'

const FIRST_PAGE = 8
const PAGE = 200
/** @type {Record<string, string>} */
const TONES = { create: 'success', delete: 'danger', rewrite: 'neutral', merge: 'info' }

/**
 * @typedef {object} Props
 * @property {Rewind.Group} group
 * @property {{ sessionId: string }} target The request that the plan answers.
 * @property {string} planId
 * @property {Rewind.Diff[]} diffs Those already fetched.
 * @property {Rewind.KeptHunks} [hunks]
 * @property {(hunks: Rewind.KeptHunks) => void} [setHunks]
 * @property {(row: Rewind.Row) => boolean | null} ticked
 * @property {(rows: Rewind.Row[], ticked: boolean) => void} tick
 */

/** A question is never folded away: it starts with a whole page. @param {Props & { rows: Rewind.Row[], filtered?: boolean }} props */
export function Group({ rows, filtered, ...props }) {
  const { group, ticked, tick } = props
  const { kind, title, hint, omittedNote } = group
  const asks = isQuestion(group)
  const [pages, setPages] = React.useState(0)
  const shown = (asks ? PAGE : FIRST_PAGE) + pages * PAGE
  const [unfolded, setUnfolded] = React.useState(false)
  const foldable = group.folded && !filtered
  const list = React.useRef(null)
  // "Show more" moves away or disappears, so the first new row takes the focus.
  React.useEffect(() => { if (pages) list.current.children[shown - PAGE].focus() }, [pages])
  if (!rows.length) return null
  const tickable = rows.filter(({ action }) => asks || action)
  const states = new Set(tickable.map(ticked))
  const common = states.size === 1 ? [...states][0] : null
  const onChange = (/** @type {boolean} */ value) => tick(tickable, value)
  return h('section', { className: `rewind-group rewind-group-${kind}${group.question ? ' rewind-question' : ''}`, 'aria-label': title },
    h('header', null,
      asks || !(group.on || group.off)
        ? h(ui.IconWarningOutlineRegular, { className: 'rewind-warning' })
        : h(TickBox, { label: t('group.all', { title }), ticked: common, disabled: !tickable.length, onChange }),
      h('h3', null, foldable
        ? h('button', { type: 'button', className: 'rewind-file', 'aria-expanded': unfolded, onClick: () => setUnfolded(!unfolded) },
          title, h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' }))
        : printable(title)),
      !group.question && h('span', { className: 'rewind-count' }, rows.length.toLocaleString('en')),
      h('span', { className: 'rewind-hint' }, printable(hint)),
      asks && rows.length > 1 && h(Answers, { labels: `answer.${kind}.all`, answer: common, onChange })),
    h('ul', { ref: list, hidden: foldable && !unfolded },
      rows.slice(0, shown).map((row) => h(Row, { ...props, row, key: keyOf(row) })),
      rows.length > shown && h('li', { key: '/more' }, h(ui.Button, { size: 'sm', className: 'rewind-more', onClick: () => setPages(pages + 1) },
        t('group.more', { n: rows.length - shown }))),
      omittedNote && h('li', { key: '/omitted', className: 'rewind-omitted' }, omittedNote)))
}

/** @param {Props & { row: Rewind.Row }} props */
function Row({ group, row, target, planId, diffs, ticked, tick, hunks = {}, setHunks }) {
  const [open, setOpen] = React.useState(false)
  const { path, action, folder, hasDiff } = row
  const name = row.name ?? printable(path)
  const asks = isQuestion(group)
  const acted = Boolean(action && ticked(row))
  const onChange = (/** @type {boolean} */ value) => tick([row], value)
  const diff = diffs.find((each) => each.path === path)
  const kept = acted && Object.hasOwn(hunks, path) ? hunks[path] : []
  const keep = acted && !asks && setHunks ? (/** @type {string[]} */ ids) => setHunks({ ...hunks, [path]: ids }) : undefined
  const toggle = { type: 'button', 'aria-expanded': open, 'aria-label': t('diff.label', { path: name }), onClick: () => setOpen(!open) }
  return h('li', { tabIndex: -1 },
    h('div', { className: 'rewind-row' },
      action && !asks ? h(TickBox, { label: name, ticked: acted, onChange }) : h('span', { className: 'rewind-tick' }),
      h(hasDiff ? 'button' : 'div', { className: 'rewind-file', ...hasDiff && toggle },
        folder || path === '.' ? h(ui.IconFolderCloseRegular) : h(ui.FileTypeIcon, { path, size: 16 }),
        h(ui.PathLabel, { path: name, className: 'rewind-path' }),
        hasDiff && h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' })),
      h('span', { className: 'rewind-remark' }, printable([...row.remarks, ...kept.length ? [t('hunk.kept', { n: kept.length })] : []].join(' · '))),
      asks ? h(Answers, { labels: `answer.${group.kind}`, subject: name, answer: ticked(row), onChange }) : action && h(React.Fragment, null,
        h(DiffSize, { diff: acted && !kept.length ? diff : undefined }),
        h('span', { className: 'rewind-action' }, h(ui.Tag, { tone: acted ? TONES[action] : 'outline' }, t(acted ? `action.${action}` : action === 'create' ? 'action.skip' : 'action.keep'))))),
    open && group.diffNote && h('p', { className: 'rewind-diff-note' }, group.diffNote),
    open && h(Diff, { target, planId, path, known: diff, kept, keep }))
}

/** dsh's `Checkbox` has no mixed state and no hidden label. @param {{ label: string, ticked: boolean | null, disabled?: boolean, onChange(ticked: boolean): void }} props */
const TickBox = ({ label, ticked, disabled, onChange }) => h('input', {
  type: 'checkbox', className: 'rewind-tick', 'aria-label': label, checked: ticked === true, disabled,
  ref: (/** @type {HTMLInputElement | null} */ box) => { if (box) box.indeterminate = ticked === null && !disabled },
  onChange: (/** @type {any} */ event) => onChange(event.target.checked),
})

/** Neither is chosen at first. @param {{ labels: string, subject?: string, answer: boolean | null, onChange(answer: boolean): void }} props */
export const Answers = ({ labels, subject, answer, onChange }) => h('span', { className: 'rewind-choice', role: 'group', 'aria-label': subject },
  [false, true].map((value) => h(ui.Button, {
    key: value, size: 'sm', variant: answer === value ? 'primary' : 'outline', 'aria-pressed': answer === value, onClick: () => onChange(value),
  }, t(`${labels}.${value ? 'yes' : 'no'}`))))
