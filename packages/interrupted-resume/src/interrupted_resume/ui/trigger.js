// In the chat, dsh shows a message that no person wrote as a card with a general title. Ours get a title of their own.

/** The renderer with the lowest priority wins. The `chat` locale gives dsh's own renderer its texts. */
export const TRIGGER_SLOT = { name: 'conversation.chat.node', key: 'turn-trigger', priority: -10, locale: 'chat' }
const GENERAL_TITLE = 'message.trigger.request'

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} t @param {string} source Our messages' source kind. */
export function trigger({ ctx, h }, t, source) {
  const { name, key, priority } = TRIGGER_SLOT
  /** @param {any} props */
  return function Trigger(props) {
    const { component } = ctx.slots.entries(name)
      .find((/** @type {any} */ { options }) => options.key === key && (options.priority ?? 0) > priority)
    if (props.node.data.source?.kind !== source) return h(component, props)
    /** @type {DshRecovery.Translate} */
    const retitled = (text, values) => text === GENERAL_TITLE ? t('chat.acted') : props.t(text, values)
    return h(component, { ...props, t: retitled })
  }
}
