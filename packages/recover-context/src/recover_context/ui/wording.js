// Codes, counts and authors, put into the user's language.

import { services, t } from './dsh.js'
import { STRINGS } from './strings.js'

/** The Python side may know codes that have no text here. @param {string} key @param {string} fallback */
export const textOr = (key, fallback) => key in STRINGS.en ? t(key) : fallback

/** @param {{ code?: string, message: string }} failure */
export const explain = ({ code, message }) => textOr(`error.${code}`, message)

/** @param {string} key @param {number} n */
export const counted = (key, n) => t(n === 1 && `${key}.one` in STRINGS.en ? `${key}.one` : key, { n: n.toLocaleString('en') })

/** Why a path is where it is in the plan. @param {Rewind.Group} group @param {Rewind.Item} item @param {string} sessionId */
export function remarkOn(group, { action, reason, author }, sessionId) {
  if (reason && reason !== 'other-author') return textOr(`reason.${reason}`, reason)
  if (action === 'merge') return t('merged')
  if (!author) return ''
  if (author.kind === 'uncertain') return textOr(`uncertain.${author.via}`, t('author.uncertain'))
  if (author.kind !== 'agent') return t(`author.${author.kind}`)
  if (group !== 'leftovers' && isInLineage(author.session, sessionId)) {
    if (group === 'kept') return t('author.turn', { turn: author.turn ?? 0 })
    return author.via === 'shell' ? t('author.shell') : ''
  }
  const title = summaryOf(author.session)?.title
  return title ? t('author.session', { title }) : t('author.agent')
}

/** @param {string | undefined} sessionId */
const summaryOf = (sessionId) => services.sessions.list.getSnapshot().byId[sessionId ?? '']

/** @param {string | undefined} author @param {string | undefined} sessionId @returns {boolean} */
const isInLineage = (author, sessionId) =>
  sessionId !== undefined && (author === sessionId || isInLineage(author, summaryOf(sessionId)?.parentId))

/** A path with its control and direction characters spelt out, so that it cannot pass for another. @param {string} path */
export const printable = (path) =>
  path.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
