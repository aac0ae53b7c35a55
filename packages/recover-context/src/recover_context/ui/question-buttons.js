// ↶, ✎ and History beside Copy. dsh has no slot for a question's buttons, so our renderer replaces dsh's and draws it inside.

import { h, kit, t, ui } from './dsh.js'
import { startEditing } from './editing.js'
import { showHistory } from './history/dialog.js'
import { HistoryIcon, RewindIcon } from './icon.js'
import { showFailure } from './overlay.js'
import { rewindTo } from './rewinding.js'
import { explain } from './format.js'

/** The renderer with the lowest priority is used. dsh's renderer needs the texts of the locale `chat`. */
export const QUESTION_SLOT = { name: 'conversation.chat.node', key: 'user', priority: -10, locale: 'chat' }
/** dsh draws the question of `/plan text` as steering. */
export const STEERING_SLOT = { ...QUESTION_SLOT, key: 'steering' }

/** @param {any} props */
export function QuestionWithButtons(props) {
  const { kind, location } = props.node
  const { name, key, priority } = kind === 'steering' ? STEERING_SLOT : QUESTION_SLOT
  const shadowed = kit.ctx.slots.entries(name).find((/** @type {any} */ { options }) => options.key === key && (options.priority ?? 0) > priority)
  // From 0.2.2 on, dsh's renderer calls this prop, which dsh gives only to its own registration.
  const bubble = h(shadowed.component, { renderSlotChain: () => null, ...props })
  // A subagent's work is rewound with the question that its root session was asked.
  const inSubagent = props.useSession((/** @type {any} */ session) => Boolean(session.subagent))
  const beginsTurn = kind !== 'steering' || location.step?.step === 1
  if (inSubagent || !location.turn || !beginsTurn) return bubble

  /** @param {string} label @param {any} Icon @param {(question: Rewind.Question) => Promise<unknown>} act */
  const button = (label, Icon, act) => h(ui.Tooltip, { label, side: 'bottom' },
    h('button', { type: 'button', className: 'rewind-icon-button', 'aria-label': label, onClick: () => act(questionOf(props)).catch(failed) }, h(Icon)))
  return h('div', { className: 'rewind-question' },
    bubble,
    h('div', { className: 'rewind-question-buttons' },
      button(t('button.rewind'), RewindIcon, rewindTo),
      button(t('button.edit'), ui.IconEditOutlineRegular, startEditing),
      button(t('button.history'), HistoryIcon, showHistory)))
}

/** @param {Rewind.Failure} error */
const failed = (error) => showFailure(explain(error))

/** @param {any} props @returns {Rewind.Question} */
function questionOf({ sessionId, node }) {
  /** @type {any[]} */
  const parts = node.data.content
  return {
    sessionId,
    turn: node.location.turn.turn,
    text: parts.map((part) => part.type === 'text' ? part.text : '').join(''),
    attachments: parts.filter((part) => part.attachment),
    hasMentions: Boolean(node.data.referenceLabels),
  }
}
