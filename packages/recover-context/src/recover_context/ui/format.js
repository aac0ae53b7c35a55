// Errors, points and paths, ready to show. The words themselves are in `../messages/`.

import { t } from './dsh.js'

/** The Python side words its own refusals. These arise in the browser. */
const OURS = ['unreachable', 'http', 'attachments-lost']

/** @param {Rewind.Failure} failure */
export const explain = ({ code = '', message }) => OURS.includes(code) ? t(`error.${code}`) : message

/** The value for a text that has `{point}`. @param {Rewind.Point} point */
export const pointIn = ({ turn, step }) => ({ point: t(step ? 'point.step' : 'point.turn', { turn, step: step ?? 0 }) })

/** Some paths, and how many more there are. @param {string[]} paths @param {number} count */
export function listed(paths, count) {
  const names = paths.map(printable).join(t('list.comma'))
  return count > paths.length ? t('list.more', { names, n: count - paths.length }) : names
}

/** A path with its control and direction characters spelt out, so that it cannot pass for another. @param {string} path */
export const printable = (path) =>
  path.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** @param {number} ms */
export const timeOf = (ms) => new Date(ms).toLocaleString(t('language'), { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' })
