// Small values that outlive a reload, kept beside dsh's own drafts in the browser's storage.

import { React } from './dsh.js'

/** The version is in the key, so no release ever reads or overwrites another's format. */
const PREFIX = 'recover-context.v1.'

/** Each value is read from storage once. Otherwise an edit in another tab would take over this tab's draft. @type {Map<string, any>} */
const values = new Map()
/** @type {Set<() => void>} */
const listeners = new Set()

/** @param {() => void} listener */
function subscribe(listener) {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

/** @param {string} key @param {Storage} storage `sessionStorage` keeps a value for this tab alone. */
export function recall(key, storage = localStorage) {
  if (!values.has(key)) values.set(key, JSON.parse(storage.getItem(PREFIX + key) ?? 'null'))
  return values.get(key)
}

/** `null` forgets it. @param {string} key @param {unknown} value @param {Storage} storage */
export function remember(key, value, storage = localStorage) {
  values.set(key, value)
  if (value === null) storage.removeItem(PREFIX + key)
  else storage.setItem(PREFIX + key, JSON.stringify(value))
  for (const listener of [...listeners]) listener()
}

/** @param {string} key @param {Storage} storage */
export const useRemembered = (key, storage = localStorage) => React.useSyncExternalStore(subscribe, () => recall(key, storage))
