// The warnings of a preview: what else the rewind would stop or lose, and why it was refused.

import { h, t, ui } from '../dsh.js'
import { printable } from '../format.js'

/** @param {{ role?: string, action?: { label: string, onClick(): void }, children: any }} props */
export const Note = ({ role = 'status', action, children }) => h('div', { className: 'rewind-note', role },
  h(ui.IconWarningOutlineRegular, { className: 'rewind-warning' }),
  h('span', null, children),
  action && h(ui.Button, { size: 'sm', variant: 'outline', onClick: action.onClick }, action.label))

/** @param {{ notes: Rewind.Note[], lookAgain(): void }} props */
export const ViewNotes = ({ notes, lookAgain }) => notes.map(({ text, kind }, key) =>
  h(Note, { key, action: ['in-use', 'wait', 'inexact'].includes(kind) && { label: t('lookAgain'), onClick: lookAgain } }, printable(text)))
