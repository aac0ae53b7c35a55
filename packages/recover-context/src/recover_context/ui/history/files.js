// The files that a step or an edit changed. A diff is fetched only when its row is opened, since a file may hold secrets.

import { call, h, React, t, ui } from '../dsh.js'
import { useAnswer } from '../preview/answer.js'
import { DiffLines } from '../preview/diff.js'
import { pointIn, printable } from '../format.js'

/** @typedef {{ sessionId: string, point?: Rewind.Point, act?: (how: object) => void }} Props */

/** @param {Props & { list: Rewind.HistoryFiles }} props */
export function Files({ list, ...props }) {
  const more = list.fileCount - list.files.length
  return h(React.Fragment, null,
    list.files.map((file) => h(File, { ...props, file, key: `${file.first} ${file.path}` })),
    more > 0 && h('div', { className: 'rewind-row rewind-history-file rewind-count' }, t('history.moreFiles', { n: more })))
}

/** @param {Props & { file: Rewind.HistoryFile }} props */
function File({ sessionId, point, act, file: { path, action, ignored, unsure, first, last } }) {
  const [open, setOpen] = React.useState(false)
  const [reveal, setReveal] = React.useState(false)
  const { value: diff, error } = useAnswer((request) => call('history-diff', request), open ? { sessionId, path, first, last, reveal } : null, 0)
  const name = printable(path)
  return h(React.Fragment, null,
    h('div', { className: 'rewind-row rewind-history-file' },
      h('button', { type: 'button', className: 'rewind-file', 'aria-expanded': open, 'aria-label': t('diff.label', { path: name }), onClick: () => setOpen(!open) },
        h(ui.FileTypeIcon, { path, size: 16 }),
        h(ui.PathLabel, { path: name, className: 'rewind-path' }),
        h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' })),
      unsure && h(ui.Tag, { tone: 'warning' }, t('history.unsure')),
      ignored && h(ui.Tag, { tone: 'outline' }, t('history.ignored')),
      h('span', { className: `rewind-history-${action}` }, t(`history.${action}`)),
      h('span', { className: 'rewind-history-actions' }, act && point && h(IconButton, {
        label: t('history.restore', { path: name, ...pointIn(point) }), Icon: ui.IconRefreshOutlineRegular, onClick: () => act({ only: [path] }),
      }))),
    open && h(DiffLines, { path: name, diff, error, reveal: () => setReveal(true) }))
}

/** @param {{ label: string, Icon: any, onClick(): void }} props */
export const IconButton = ({ label, Icon, onClick }) => h(ui.Tooltip, { label, side: 'bottom' },
  h('button', { type: 'button', className: 'rewind-icon-button', 'aria-label': label, onClick }, h(Icon)))
