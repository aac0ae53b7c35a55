// Marks: points that the user has named, to come back to.

import { call, h, React, t, ui } from '../dsh.js'
import { explain, pointIn, timeOf } from '../format.js'
import { RewindIcon } from '../icon.js'
import { useAnswer } from '../preview/answer.js'
import { IconButton } from './files.js'

/** A new mark stands before `marking`, or else at the files as they are now. @param {Rewind.HistoryProps & { marking?: Rewind.Point }} props */
export function Marks({ sessionId, act, marking }) {
  const [name, setName] = React.useState('')
  const [said, setSaid] = React.useState('')
  const form = React.useRef(null)
  const { value, error } = useAnswer((request) => call('marks', request), { sessionId }, said)
  const send = (/** @type {object} */ request) => call('mark', { sessionId, ...request }).then((text) => { setName(''); return text }, explain).then(setSaid)

  /** @param {Event} event */
  function make(event) {
    event.preventDefault()
    if (name.trim()) send({ name: name.trim(), point: marking && [marking.turn, marking.step].filter(Boolean).join('.') })
  }

  /** Its button goes with it, so the focus moves first. @param {string} name */
  function remove(name) {
    form.current.querySelector('input').focus()
    send({ name, remove: true })
  }

  /** @type {{ name: string, at: number, turn: number | null, step: number | null }[]} */
  const marks = value ?? []
  return h(React.Fragment, null,
    h('form', { className: 'rewind-history-bar', onSubmit: make, ref: form },
      h('span', null, marking ? t('history.mark.at', pointIn(marking)) : t('history.mark.now')),
      h(ui.Input, {
        className: 'rewind-filter rewind-history-search', autoFocus: Boolean(marking), placeholder: t('history.mark.name'), 'aria-label': t('history.mark.name'),
        value: name, onChange: (/** @type {any} */ event) => setName(event.target.value),
      }),
      h(ui.Button, { size: 'sm', variant: 'outline', onClick: make }, t('history.mark.make'))),
    (said || error) && h('div', { className: 'rewind-count', role: 'status' }, said || error && explain(error)),
    h('div', { className: 'rewind-files' }, marks.map(({ name, at, turn, step }) => h('section', { key: name, className: 'rewind-group', 'aria-label': name },
      h('div', { className: 'rewind-row' },
        h('span', { className: 'rewind-history-calls rewind-history-text' }, h('b', null, name)),
        h('span', { className: 'rewind-history-tags rewind-count' }, turn ? t('history.mark.before', pointIn({ turn, step })) : t('history.mark.elsewhere'), ' · ', timeOf(at)),
        h('span', { className: 'rewind-history-actions' },
          h(IconButton, { label: t('history.mark.remove', { name }), Icon: ui.IconCloseOutlineRegular, onClick: () => remove(name) }),
          turn && h(IconButton, { label: t('title.mark', { name }), Icon: RewindIcon, onClick: () => act?.({ point: name }) })))))))
}
