// The attempts of a conversation: each can be read, compared with this one, and switched to.

import { call, h, React, t, ui } from '../dsh.js'
import { explain, listed, timeOf } from '../format.js'
import { useAnswer } from '../preview/answer.js'
import { File } from './files.js'

const NAMED = 5
const PAGE = 50

/** @param {string} sessionId @param {boolean} wanted @returns {{ value?: Rewind.Attempt[], error?: Rewind.Failure }} */
export const useAttempts = (sessionId, wanted = true) => useAnswer((request) => call('attempts', request), wanted ? { sessionId } : null, 0)

/** @param {Rewind.HistoryProps} props */
export function Attempts(props) {
  const { value, error } = useAttempts(props.sessionId)
  return h('div', { className: 'rewind-files' },
    value?.map((attempt) => h('section', { key: attempt.number, className: 'rewind-group', 'aria-label': attempt.title }, h(Attempt, { ...props, attempt }))),
    !value?.length && h('p', { className: 'rewind-empty' }, error ? explain(error) : t(value ? 'history.attempts.none' : 'diff.loading')))
}

/** @param {Rewind.HistoryProps & { attempt: Rewind.Attempt }} props */
export function Attempt({ sessionId, act, visit, attempt }) {
  const { number, title, question, result, tests, testsOutdated, files, fileCount, turn } = attempt
  const [comparing, setComparing] = React.useState(false)
  /** @param {string} label @param {() => void} onClick @param {object} [more] */
  const button = (label, onClick, more) => h(ui.Button, { size: 'sm', variant: 'outline', onClick, ...more }, t(label))
  return h(React.Fragment, null,
    h('div', { className: 'rewind-attempt' },
      h('div', null,
        h('div', null, h('b', null, title), ' ', h('span', { className: 'rewind-count' }, timeOf(attempt.at)), ' ',
          h(ui.Tag, { tone: !tests || testsOutdated ? 'outline' : tests === 'passed' ? 'success' : 'danger' }, result)),
        question && h('div', { className: 'rewind-history-text', title: question }, question),
        h('div', { className: 'rewind-count rewind-history-text' }, listed(files.slice(0, NAMED), fileCount))),
      !attempt.current && h('span', { className: 'rewind-choice', role: 'group', 'aria-label': title },
        button('history.open', () => visit({ sessionId: attempt.sessionId, turn })),
        button('history.compare', () => setComparing(!comparing), { 'aria-expanded': comparing }),
        act && button('confirm.switch', () => act({ to: number, text: question ?? '' })))),
    comparing && h(Comparison, { sessionId, to: number }))
}

/** @param {{ sessionId: string, to: number }} props */
function Comparison({ sessionId, to }) {
  const { value, error } = useAnswer((request) => call('compare', request), { sessionId, to }, 0)
  const [[shown, firstNew], setShown] = React.useState([PAGE, -1])
  if (!value) return h('p', { className: 'rewind-diff-note' }, error ? explain(error) : t('diff.loading'))
  /** @type {Rewind.HistoryFile[]} */
  const files = value.files.slice(0, shown)
  return h(React.Fragment, null,
    h('p', { className: 'rewind-diff-note' }, t('history.compared', { number: to, files: t('history.files', { n: value.fileCount }) })),
    files.map((file, index) => h(File, {
      key: file.path, file, autoFocus: index === firstNew, fetchDiff: async (/** @type {object} */ request) => (await call('compare', { ...request, sessionId, to })).diff,
    })),
    value.fileCount > files.length && h(ui.Button, { size: 'sm', className: 'rewind-more', disabled: shown >= value.files.length, onClick: () => setShown([shown * 5, shown]) },
      t('history.moreFiles', { n: value.fileCount - files.length })))
}
