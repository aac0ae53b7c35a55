// The files that a step or an edit changed. A diff is fetched only when its row is opened, since a file may hold secrets.

import { call, h, React, t, ui } from '../dsh.js'
import { HistoryIcon, RevertIcon } from '../icon.js'
import { useAnswer } from '../preview/answer.js'
import { DiffLines } from '../preview/diff.js'
import { pointIn, printable } from '../format.js'

/** With a `point`, a file can be restored to before it. @param {Rewind.Listing & { list: Rewind.HistoryFiles, point?: Rewind.Point }} props */
export function Files({ list, sessionId, point, act, showMore, showVersions }) {
  const more = list.fileCount - list.files.length
  const [firstNew, setFirstNew] = React.useState(-1) // it takes the focus from the button, which may go away
  return h(React.Fragment, null,
    list.files.map((file, index) => {
      const { path, first, last } = file
      const name = printable(path)
      const takeBack = act && ((/** @type {string | undefined} */ hunk) => act({ only: [path], revert: true, change: { first, last, hunk } }))
      const fetchDiff = (/** @type {object} */ request) => call('history-diff', { ...request, sessionId, first, last })
      return h(File, { key: `${first} ${path}`, file, fetchDiff, takeBack, autoFocus: index === firstNew },
        h(IconButton, { label: t('history.versions', { path: name }), Icon: HistoryIcon, onClick: () => showVersions(path) }),
        takeBack && h(IconButton, { label: t('history.takeBack', { path: name }), Icon: RevertIcon, onClick: () => takeBack(undefined) }),
        act && point && h(IconButton, { label: t('history.restore', { path: name, ...pointIn(point) }), Icon: ui.IconRefreshOutlineRegular, onClick: () => act({ only: [path] }) }))
    }),
    more > 0 && h(ui.Button, { size: 'sm', className: 'rewind-more', disabled: !showMore, onClick() { setFirstNew(list.files.length); showMore?.() } }, t('history.moreFiles', { n: more })))
}

/** @param {{ file: Rewind.HistoryFile, fetchDiff(request: object): Promise<Rewind.Diff>, takeBack?(hunk: string): void, autoFocus?: boolean, children?: any }} props */
export function File({ file: { path, action, ignored, unsure }, fetchDiff, takeBack, autoFocus, children }) {
  const [open, setOpen] = React.useState(false)
  const [reveal, setReveal] = React.useState(false)
  const { value: diff, error } = useAnswer(fetchDiff, open ? { path, reveal } : null, 0)
  const name = printable(path)
  /** @type {Rewind.HunkControl | undefined} */
  const control = takeBack && ((id, label) => h(ui.Button, { size: 'sm', variant: 'outline', onClick: () => takeBack(id) }, label))
  return h(React.Fragment, null,
    h('div', { className: 'rewind-row rewind-history-file' },
      h('button', { type: 'button', className: 'rewind-file', autoFocus, 'aria-expanded': open, 'aria-label': t('diff.label', { path: name }), onClick: () => setOpen(!open) },
        h(ui.FileTypeIcon, { path, size: 16 }),
        h(ui.PathLabel, { path: name, className: 'rewind-path' }),
        h(ui.IconChevronDownOutlineRegular, { size: 12, className: 'rewind-chevron' })),
      h('span', { className: 'rewind-history-tags' },
        unsure && h(ui.Tag, { tone: 'warning' }, t('history.unsure')),
        ignored && h(ui.Tag, { tone: 'outline' }, t('history.ignored'))),
      h('span', { className: `rewind-history-${action}` }, t(`history.${action}`)),
      children && h('span', { className: 'rewind-history-actions' }, children)),
    open && h(DiffLines, { path: name, diff, error, control, reveal: () => setReveal(true) }))
}

/** @param {{ label: string, Icon: any, onClick(): void }} props */
export const IconButton = ({ label, Icon, onClick }) => h(ui.Tooltip, { label, side: 'bottom' },
  h('button', { type: 'button', className: 'rewind-icon-button', 'aria-label': label, onClick }, h(Icon)))
