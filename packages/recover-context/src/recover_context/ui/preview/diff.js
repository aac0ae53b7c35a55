// What restoring would do to one file. dsh's `DiffBlock` wants both versions whole, and has no line numbers.

import { h, React, t, ui } from '../dsh.js'
import { explain } from '../format.js'
import { useDiffs } from './answer.js'

const PAGE = 300

/** @typedef {{ kind: string, text: string, number?: number, hunk?: number }} Line */

/** The lines of a unified diff, each numbered as in the version that has it. Each hunk begins with a line of its own. @param {string} text @returns {Line[]} */
function linesOf(text) {
  /** @type {Line[]} */
  const lines = []
  let [now, then, hunks] = [0, 0, 0]
  const start = text.search(/^@@ /m)
  for (const line of start < 0 ? [] : text.slice(start, -1).split('\n')) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
    if (hunk) {
      ;[now, then] = [Number(hunk[1]), Number(hunk[2])]
      lines.push({ kind: 'gap', text: '⋯', hunk: hunks++ })
    } else if (line[0] === '+') lines.push({ kind: 'add', text: line, number: then++ })
    else if (line[0] === '-') lines.push({ kind: 'remove', text: line, number: now++ })
    else if (line[0] === '\\') lines.push({ kind: 'gap', text: t('diff.no-newline') })
    else {
      lines.push({ kind: 'same', text: line, number: then++ })
      now++
    }
  }
  return lines
}

/** @param {{ diff?: Rewind.Diff }} props */
export function DiffSize({ diff }) {
  /** @type {Line[]} */
  const lines = React.useMemo(() => linesOf(diff?.text ?? ''), [diff])
  /** @param {string} kind @param {string} sign */
  const count = (kind, sign) => {
    const n = lines.filter((line) => line.kind === kind).length
    return n > 0 && h('span', { className: `rewind-${kind}` }, sign + n)
  }
  return h('span', { className: 'rewind-diff-size' }, count('add', '+'), count('remove', '−'))
}

/** Fetches the diff unless it is `known`. @param {{ target: object, planId: string, path: string, known?: Rewind.Diff, kept: string[], keep?(ids: string[]): void }} props */
export function Diff({ target, planId, path, known, kept, keep }) {
  const [reveal, setReveal] = React.useState(false)
  const fetches = reveal || !known
  const { value, error } = useDiffs(fetches ? { ...target, paths: [path], reveal } : null, planId)
  const diff = fetches ? value?.diffs[0] : known
  /** The last hunk that goes back cannot be unticked: that is the file's own tick. @type {Rewind.HunkControl | undefined} */
  const control = keep && ((id, label) => h(ui.Checkbox, {
    className: 'rewind-option', label, checked: !kept.includes(id), disabled: !kept.includes(id) && kept.length === diff.hunks.length - 1,
    onChange: (/** @type {boolean} */ taken) => keep(taken ? kept.filter((each) => each !== id) : [...kept, id]),
  }))
  return h(DiffLines, { path, diff, error, control, reveal: () => setReveal(true) })
}

/** With neither `diff` nor `error`, it is still loading. @param {{ path: string, diff?: Rewind.Diff, error?: Rewind.Failure, control?: Rewind.HunkControl, reveal(): void }} props */
export function DiffLines({ path, diff, error, control, reveal }) {
  /** @type {Line[]} */
  const lines = React.useMemo(() => linesOf(diff?.text ?? ''), [diff])
  const [shown, setShown] = React.useState(PAGE)
  /** The button may go away, so the focus moves to the diff. @param {any} event */
  function showMore(event) {
    event.currentTarget.parentElement.focus({ preventScroll: true })
    setShown(shown * 4)
  }
  if (!lines.length) {
    const why = error ? explain(error) : t(diff ? `diff.${diff.reason ?? 'same'}` : 'diff.loading')
    return h('div', { className: 'rewind-diff rewind-diff-absent' }, why,
      diff?.reason === 'hidden' && h(ui.Button, { size: 'sm', variant: 'outline', onClick: reveal }, t('diff.reveal')))
  }
  /** @param {Line} line @param {number} key */
  function draw({ kind, text, number, hunk }, key) {
    const ids = diff?.hunks
    if (hunk !== undefined && ids && control) return h('div', { key, className: 'rewind-hunk' }, control(ids[hunk], t('hunk.take', { n: hunk + 1, count: ids.length })))
    return hunk !== 0 && h('div', { key, className: `rewind-line rewind-${kind}`, 'data-number': number ?? '' }, text)
  }
  return h('div', { className: 'rewind-diff', tabIndex: 0, role: 'group', 'aria-label': t('diff.label', { path }) },
    lines.slice(0, shown).map(draw),
    lines.length > shown && h(ui.Button, { size: 'sm', onClick: showMore }, t('diff.more', { n: lines.length - shown })))
}
