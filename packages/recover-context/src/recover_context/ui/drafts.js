// What the user has typed. It is remembered here while a question is edited, and moves with them to another session.
// It is in one composer at a time, so going back and forth neither loses nor repeats it.

import { attach, draftFiles } from './attachments.js'
import { composerOf, React } from './dsh.js'
import { recall, remember, useRemembered } from './remembered.js'

const SESSION_MENTION = /@\[((?:\\.|[^\\\]])*)\]\(dsh-session:[^\s)]*\)/g

/** The attachments of rewound questions, to tell them from the files that the user has added. @type {WeakSet<File>} */
const putBackFiles = new WeakSet()

/** `text` as the composer holds it, with a chip for each @mention of a session. @param {string} text @returns {Rewind.Draft} */
export const draftOf = (text) => ({
  text,
  references: [...text.matchAll(SESSION_MENTION)].map(({ 0: ref, 1: label, index }) =>
    ({ source: 'reference', appearance: 'session', ref, clipboardText: ref, label: label.replace(/\\(.)/g, '$1'), offset: index, length: ref.length })),
})

/** @param {string} sessionId @returns {Rewind.Edit | null} */
export const editIn = (sessionId) => recall(`editing.${sessionId}`, sessionStorage)

/** @param {string} sessionId @returns {Rewind.Edit | null} */
export const useEditIn = (sessionId) => useRemembered(`editing.${sessionId}`, sessionStorage)

/** An edit belongs to its tab. @param {string} sessionId @param {Rewind.Edit | null} edit */
export const saveEdit = (sessionId, edit) => remember(`editing.${sessionId}`, edit, sessionStorage)

/** The sessions that this page has shown. @type {Set<string>} */
const shown = new Set()

/**
 * Gives an edit its own text back after a reload, since all tabs share dsh's one draft. A tab that closes leaves its
 * edit for the next one that opens the session, as the edit holds the earlier draft.
 * @param {string} sessionId @param {boolean} editing
 */
export function useOwnText(sessionId, editing) {
  const textKey = `editText.${sessionId}`
  React.useLayoutEffect(() => {
    if (shown.has(sessionId)) return
    shown.add(sessionId)
    const [composer, own, left] = [composerOf(sessionId), editIn(sessionId), recall(`edit.${sessionId}`)]
    const text = own && recall(textKey, sessionStorage)
    if (text) composer.setDraft(text)
    else if (left && !own) {
      const { draft = composer.draftSnapshot, ...edit } = left
      const typedSince = draft.text !== composer.draftSnapshot.text && composer.draftSnapshot.text
      saveEdit(sessionId, typedSince ? { ...edit, earlierDraft: joined(edit.earlierDraft, composer.draftSnapshot) } : edit)
      composer.setDraft(draft)
    }
    const forget = () => remember(`edit.${sessionId}`, null)
    forget()
    addEventListener('pageshow', forget)
    addEventListener('pagehide', () => editIn(sessionId) && remember(`edit.${sessionId}`, { ...editIn(sessionId), draft: recall(textKey, sessionStorage) ?? undefined }))
  }, [sessionId])
  React.useLayoutEffect(() => {
    if (!editing) return
    const composer = composerOf(sessionId)
    const save = () => remember(textKey, composer.draftSnapshot, sessionStorage)
    save()
    return composer.state.subscribe(save)
  }, [sessionId, editing])
}

/** What an edit has set aside: the earlier draft, and edits of other questions. @param {Rewind.Edit} edit @returns {Rewind.Typed} */
export function setAsideBy({ question, earlierDraft, earlierAttachmentIds, others = {} }) {
  const edits = Object.entries(others).flatMap(([turn, draft]) => draft && Number(turn) !== question.turn ? [draft] : [])
  return { drafts: [earlierDraft, ...edits], files: draftFiles(earlierAttachmentIds) }
}

/** All that the user has typed in a session and not sent. A slash command that is running has been sent. @param {string} sessionId @returns {Rewind.Typed} */
export function typedIn(sessionId, byCommand = false) {
  const { draftSnapshot, snapshot } = composerOf(sessionId)
  const edit = editIn(sessionId)
  const aside = edit ? setAsideBy(edit) : { drafts: [], files: [] }
  const drafts = byCommand || draftSnapshot.text === edit?.question.text ? [] : [draftSnapshot]
  return { drafts: [...drafts, ...aside.drafts], files: [...draftFiles(snapshot.attachmentIds), ...aside.files] }
}

/** Put a rewound question in the composer of the session that replaces its own. @param {string} sessionId @param {Rewind.Question} question @param {Rewind.Typed} typed What is added next. */
export function putQuestion(sessionId, question, typed) {
  const composer = composerOf(sessionId)
  // After a redo, the user may be bringing their own version of it.
  if (composer.snapshot.draft || (recall(`question.${sessionId}`)?.reworded && hasText(typed))) return
  composer.setDraft(draftOf(question.text))
  remember(`question.${sessionId}`, { from: question.sessionId, text: composer.draftSnapshot.text })
}

/** @param {string} sessionId @param {File[]} files */
export function putQuestionFiles(sessionId, files) {
  for (const file of files) putBackFiles.add(file)
  attach(sessionId, files)
}

/** @param {Rewind.Typed} typed */
export const hasText = ({ drafts }) => drafts.some(({ text }) => text.trim())

/**
 * The part of `typed` that moves from one session to the next. That is all of it, except that an undo does not bring
 * along the rewound question, which is in the chat again.
 * @param {Rewind.Typed} typed @param {string} left @param {string} next @returns {Rewind.Typed}
 */
export function moving(typed, left, next) {
  const question = recall(`question.${left}`)
  if (question?.from !== next) return typed
  const start = `${question.text}\n\n`
  /** @param {Rewind.Draft} draft */
  const startsWithIt = ({ text }) => `${text}\n\n`.startsWith(start)
  remember(`question.${left}`, { ...question, reworded: hasText(typed) && !typed.drafts.some(startsWithIt) })
  return {
    drafts: typed.drafts.map((draft) => startsWithIt(draft) ? { text: draft.text.slice(start.length), ...shifted(draft, -start.length) } : draft),
    files: typed.files.filter((file) => !putBackFiles.has(file)),
  }
}

/** A draft's @mentions and quotes, once its text has moved by `distance`. @param {Rewind.Draft} draft @param {number} distance */
function shifted({ references, quotes = [] }, distance) {
  const move = (/** @type {{ offset: number }[]} */ chips) => chips.map((each) => ({ ...each, offset: each.offset + distance })).filter(({ offset }) => offset >= 0)
  return { references: move(references), quotes: move(quotes) }
}

/** `second` as a further paragraph of `first`. @param {Rewind.Draft} first @param {Rewind.Draft} second @returns {Rewind.Draft} */
export function joined(first, second) {
  const start = first.text && `${first.text}\n\n`
  const { references, quotes } = shifted(second, start.length)
  return { text: start + second.text, references: [...first.references, ...references], quotes: [...first.quotes ?? [], ...quotes] }
}

/** Add to a session's composer whatever it does not hold yet. Resolves when the files are uploaded. @param {string} sessionId @param {Rewind.Typed} typed */
export function addTyped(sessionId, { drafts, files }) {
  const composer = composerOf(sessionId)
  for (const draft of drafts) {
    /** @type {Rewind.Draft} */
    const present = composer.draftSnapshot
    if (!draft.text.trim() || asParagraphs(present).includes(asParagraphs(draft))) continue
    composer.setDraft(joined(present, draft))
  }
  const attached = draftFiles(composer.snapshot.attachmentIds)
  return attach(sessionId, [...new Set(files)].filter((file) => !attached.includes(file)))
}

/** @param {Rewind.Draft} draft */
const asParagraphs = ({ text }) => `\n\n${text.trim()}\n\n`

/**
 * End any edit in a session whose text has moved on, and empty its composer for when an undo brings it back.
 * That cannot be done now, because dsh saves a draft only while its session is on the screen.
 * @param {string} sessionId
 */
export function emptyOnReturn(sessionId) {
  remember(`return.${sessionId}`, { ...draftOf(''), was: composerOf(sessionId).draftSnapshot.text })
  saveEdit(sessionId, null)
}

/** @param {string} sessionId */
export function applyReplacement(sessionId) {
  const replacement = recall(`return.${sessionId}`)
  if (!replacement) return
  const { text } = composerOf(sessionId).draftSnapshot
  const { was = text, ...draft } = replacement
  // Any other text has been typed since, in a tab that did not know of the move.
  if (!text || text === was || text.startsWith('/rewind ')) composerOf(sessionId).setDraft(draft)
  remember(`return.${sessionId}`, null)
}

/** For a session that the user unarchives in dsh's sidebar. @param {string} sessionId */
export const useReplacement = (sessionId) => React.useLayoutEffect(() => applyReplacement(sessionId), [sessionId])
