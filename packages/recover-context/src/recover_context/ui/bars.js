// The lines above the composer: what the agent destroyed, what is not tracked, what can be undone or redone, and that a question is being edited.

import { nameOf } from './attachments.js'
import { saveEdit, useReplacement } from './drafts.js'
import { call, composerOf, h, kit, NAME, React, stateOf, t, ui } from './dsh.js'
import { droppedBy, stopEditing, submit, useEdit } from './editing.js'
import { RewindIcon } from './icon.js'
import { useView } from './preview/answer.js'
import { remember, useRemembered } from './remembered.js'
import { rewindTo } from './rewinding.js'
import { undo } from './undoing.js'
import { explain, listed, pointIn } from './format.js'

/** @param {{ sessionId: string, session: any }} props */
export function Bars({ sessionId, session }) {
  const state = stateOf(sessionId).use().value
  useReplacement(sessionId)
  const edit = useEdit(sessionId)
  if (session.subagent) return null
  return h(React.Fragment, null,
    h(Alarms, { sessionId, operation: `${state?.undo?.rewindId} ${state?.redo?.rewindId}` }),
    state?.reason && h(TrackingBar, { sessionId, ...state }),
    state?.green && !edit && !session.running && h(GreenBar, { sessionId, ...state.green }),
    state && !edit && h(OfferBar, { sessionId, offers: state }),
    edit && h(EditBar, { edit, running: session.running }))
}

/** @param {{ name: string, icon: any, label: string, detail?: string, role?: string, children: any }} props */
const Bar = ({ name, icon, label, detail, role = 'status', children }) => h('div', { className: `rewind-bar rewind-bar-${name}`, role },
  h('span', { className: 'rewind-bar-icon' }, h(icon)),
  h('span', { className: 'rewind-bar-text' }, h('b', null, label), ' ', detail),
  h('span', { className: 'rewind-bar-controls' }, children))

/** A bar that the user can close. It comes back when its `subject` changes. `among` tells bars of one name apart. @param {any} props */
function ClosableBar({ sessionId, subject, among, children, ...bar }) {
  const key = `closed.${bar.name}.${sessionId}${among ? `.${among}` : ''}`
  if (useRemembered(key) === subject) return null
  function close() {
    remember(key, subject)
    composerOf(sessionId).focus()
  }
  return h(Bar, bar, children,
    h('button', { type: 'button', className: 'rewind-icon-button', 'aria-label': t('bar.close'), onClick: close }, h(ui.IconCloseOutlineRegular)))
}

/** An `operation` may have brought back what was lost. @param {{ sessionId: string, operation: string }} props */
function Alarms({ sessionId, operation }) {
  const poll = React.useMemo(() => kit.poll(`${NAME}/alarms`, 2000, { sessionId }), [sessionId])
  React.useEffect(() => { poll.refresh() }, [operation])
  return poll.use().value?.alarms.map((/** @type {Rewind.Alarm} */ alarm) => h(AlarmBar, { key: alarm.id, sessionId, alarm })) ?? null
}

/** @param {{ sessionId: string, alarm: Rewind.Alarm }} props */
function AlarmBar({ sessionId, alarm: { id, label, sentences, button } }) {
  const onClick = () => button && rewindTo({ sessionId, turn: button.turn, step: button.step ?? undefined, revert: true, text: '', attachments: [] })
  return h(ClosableBar, { name: 'alarm', role: 'alert', sessionId, among: id, subject: id, icon: ui.IconWarningOutlineRegular, label, detail: sentences.join('') },
    button && h(ui.Button, { size: 'sm', variant: 'primary', onClick }, button.label))
}

/** @param {{ sessionId: string, tracking: string, reason: Rewind.Failure }} props */
const TrackingBar = ({ sessionId, tracking, reason }) => h(ClosableBar, {
  name: 'tracking', sessionId, subject: `${tracking} ${reason.code}`,
  icon: ui.IconWarningOutlineRegular, label: t(tracking === 'off' ? 'tracking.off' : 'tracking.partial'), detail: explain(reason),
})

/** @param {{ sessionId: string, turn: number, step: number, text: string }} props */
const GreenBar = ({ sessionId, turn, step, text }) => h(ClosableBar, { name: 'green', sessionId, subject: `${turn}.${step}`, icon: RewindIcon, detail: text },
  h(ui.Button, { size: 'sm', onClick: () => rewindTo({ sessionId, turn, point: 'green', text: '', attachments: [] }) }, t('green.back')))

/** One line, about the newest operation. After an undo, the one before that may be undone too. @param {{ sessionId: string, offers: Record<Rewind.Way, Rewind.Offer | null> }} props */
function OfferBar({ sessionId, offers }) {
  const shown = /** @type {Rewind.Way[]} */ (['redo', 'undo']).flatMap((way) => {
    const offer = offers[way]
    return offer && !offer.dated && ['rewind', 'revert', 'switch'].includes(offer.kind) ? [{ way, offer }] : []
  })
  if (!shown.length) return null
  const [{ way, offer }, earlier] = shown
  const detail = describe(offer, way) + offer.leftUndone.join('') + (earlier ? t('undo.earlier') + describe(earlier.offer, 'undo') : '')
  const files = way === 'undo' && offer.what !== 'conversation' ? h(Changed, { key: offer.rewindId, rewindId: offer.rewindId }) : null
  return h(ClosableBar, { name: way, sessionId, subject: offer.rewindId, icon: RewindIcon, detail: h(React.Fragment, null, detail, files) },
    shown.map((each) => h(ui.Button, { key: each.way, size: 'sm', onClick: () => undo(sessionId, each.offer, each.way) }, t(each === earlier ? 'undo.too' : each.way))))
}

/** The files that an operation wrote. The reply of `/rewind` lists them too, but stays in the session that was left. @param {{ rewindId: string }} props */
function Changed({ rewindId }) {
  const [text, setText] = React.useState('')
  const load = () => call('changed', { rewindId }).then(({ paths, count }) => count ? listed(paths, count) : t('history.files', { n: 0 }), explain).then(setText)
  return h('details', { onToggle: load }, h('summary', null, t('undo.changed')), h('div', { style: { maxHeight: '8em', overflow: 'auto' }, tabIndex: 0 }, text))
}

/** @param {Rewind.Offer} offer @param {Rewind.Way} way */
function describe(offer, way) {
  const { kind, what, only } = offer
  if (only) return t(offer.piece ? `${way}.change` : `${way}.${kind}.only`, { ...pointIn(offer), paths: listed(only.paths, only.count) })
  return t(`${way}.${way === 'redo' || kind !== 'rewind' ? kind : what}`, pointIn(offer))
}

/** @param {{ edit: Rewind.Edit, running: boolean }} props */
function EditBar({ edit, running }) {
  const { sessionId, turn, attachments } = edit.question
  const { value: view } = useView({ sessionId, turn }, Number(running))
  const detail = React.useMemo(() => view && whatSendingDoes(view), [view, t('edit.detail')]) ?? t('edit.detail')
  const dropped = droppedBy(edit)
  /** @param {number} index @param {boolean} kept */
  const keep = (index, kept) => saveEdit(sessionId, { ...edit, keepAttachments: true, dropped: kept ? dropped.filter((each) => each !== index) : [...dropped, index] })
  function cancel() {
    stopEditing(edit)
    composerOf(sessionId).focus()
  }
  return h(Bar, { name: 'edit', icon: ui.IconEditOutlineRegular, label: t('edit.label', { turn }), detail: (running ? t('edit.running') : '') + detail },
    attachments.map((part, index) => h(ui.Checkbox, {
      key: index, className: 'rewind-option', label: t('edit.keep', { name: nameOf(part) }), title: nameOf(part), checked: !dropped.includes(index),
      onChange: (/** @type {boolean} */ kept) => keep(index, kept),
    })),
    h(ui.Button, { size: 'sm', onClick: () => submit(edit, true) }, t('edit.preview')),
    h(ui.Button, { size: 'sm', onClick: cancel }, t('cancel')))
}

/** @param {Rewind.View} view */
function whatSendingDoes({ groups, needsReview }) {
  const changing = groups.filter(({ kind }) => kind === 'outside' || kind === 'changes')
  const rows = changing.flatMap((group) => group.rows)
  const omitted = changing.reduce((sum, group) => sum + group.omitted, 0)
  const files = rows.length ? t('edit.files', { paths: listed(rows.slice(0, 3).map(({ path }) => path), rows.length + omitted) }) : ''
  return files + (needsReview ? t('edit.review') : '') || t('edit.noFiles')
}
