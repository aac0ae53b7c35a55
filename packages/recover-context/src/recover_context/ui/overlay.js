// The dialog and the toast. They belong to the page, not to a session, because a rewind closes its own session.

import { h, kit, React, ui } from './dsh.js'

/** @type {DshRecovery.Store<any>} */
let dialog
/** @type {DshRecovery.Store<any>} */
let toast
let serial = 0

export function makeOverlay() {
  dialog = kit.store(null)
  toast = kit.store(null)
  return function Overlay() {
    const open = dialog.use()
    return h(React.Fragment, null, open && h(open.Dialog, open.props), toast.use())
  }
}

/** Resolves when the dialog has called its `close` prop. @param {(props: any) => any} Dialog @param {object} props */
export const showDialog = (Dialog, props) => new Promise((resolve) => {
  const close = () => {
    if (dialog.get() === shown) dialog.set(null)
    resolve(undefined)
  }
  const shown = { Dialog, props: { ...props, close, key: ++serial } }
  dialog.set(shown)
})

export const hideToast = () => toast.set(null)

/** @param {object} props */
const showToast = (props) => toast.set(h(ui.Toast, { ...props, key: ++serial, onDone: hideToast }))

/** The longer the text, the longer it stays. @param {string} text @param {{ label: string, onClick(): void }[]} actions */
export const showSuccess = (text, actions = []) => showToast({ text, actions, tone: 'success', holdMs: 5000 + 60 * text.length })

/** @type {typeof showSuccess} */
export const showFailure = (text, actions = []) => showToast({ text, actions, icon: h(ui.IconWarningOutlineRegular), holdMs: 10_000 + 60 * text.length })

/** Stays until it is replaced or hidden. @param {string} text */
export const showProgress = (text) => showToast({ text, icon: h(ui.StateDot, { state: 'ongoing' }), holdMs: 3_600_000 })
