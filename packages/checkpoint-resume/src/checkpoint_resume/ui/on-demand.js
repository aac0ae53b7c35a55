// Handing over a session that is not on offer: the button above it, and `/recover resume`.

const NAMESPACE = 'checkpoint-resume'
const FAILURE_MS = 10_000

/**
 * @param {DshRecovery.Kit} kit
 * @param {DshRecovery.Translate} t
 * @param {ReturnType<typeof import('./listing.js').makeClient>} client
 */
export function addOnDemand(kit, t, client) {
  const { ctx, h, React, ui } = kit
  const failure = kit.store('')
  const lastReply = kit.store({ sessionId: '', text: '' })

  /** @param {{sessionId: string, newSessionId?: string}} item */
  async function resume(item) {
    failure.set('')
    await client.resume(item).catch((error) => failure.set(error.message))
    await client.refresh()
  }

  /** @param {{sessionId: string}} props */
  function HandOverButton({ sessionId }) {
    const [busy, setBusy] = React.useState(false)
    if (client.useListing().problem?.code === 'PLUGIN_OFF') return null
    async function onClick() {
      if (busy) return
      setBusy(true)
      await resume({ sessionId })
      setBusy(false)
    }
    return h(ui.Button, { variant: 'ghost', size: 'sm', title: t('handOverHint'), 'aria-disabled': busy, onClick }, t('handOver'))
  }

  /** @param {{sessionId: string}} props */
  function LinkToNewSession({ sessionId }) {
    const item = client.useListing().handedOver.find((each) => each.sessionId === sessionId)
    if (!item) return null
    return h('section', { className: 'dsh-recovery-dock checkpoint-resume-link' },
      h('span', null, t('handedOver')),
      h(ui.Button, { variant: 'outline', size: 'sm', onClick: () => resume(item) }, t('openNew')))
  }

  /** dsh draws no message in a session that has had no prompt, not even a command's reply. @param {{sessionId: string}} props */
  function Reply({ sessionId }) {
    const reply = lastReply.use()
    if (reply.sessionId !== sessionId) return null
    return h('section', { className: 'dsh-recovery-dock checkpoint-resume-reply', role: 'status' },
      h('p', { className: 'checkpoint-resume-summary', tabIndex: 0 }, reply.text),
      h(ui.Button, { variant: 'ghost', size: 'sm', onClick: () => lastReply.set({ sessionId: '', text: '' }) }, t('close')))
  }

  /** The chat does not show the summary that the model was given. @param {{sessionId: string}} props */
  function Origin({ sessionId }) {
    const [item, setItem] = React.useState(/** @type {CheckpointResume.Item | null} */ (null))
    React.useEffect(() => { kit.post('checkpoint-resume/origin', { sessionId }).then(setItem, () => undefined) }, [])
    if (!item) return null
    const openOriginal = () => client.openOriginal(item).catch((error) => failure.set(error.message))
    return h('details', { className: 'dsh-recovery-dock checkpoint-resume-origin' },
      h('summary', null, t('here', { title: item.title || t('untitled') })),
      h('p', { className: 'checkpoint-resume-summary', tabIndex: 0 }, item.summary),
      item.sessionId && h(ui.Button, { variant: 'outline', size: 'sm', onClick: openOriginal }, t('openOriginal')))
  }

  function Failure() {
    const text = failure.use()
    return text ? h(ui.Toast, { key: text, text, holdMs: FAILURE_MS, onDone: () => failure.set('') }) : null
  }

  kit.slot({ name: 'conversation.session.header.utilities', id: 'checkpoint-resume-hand-over', order: -10, locale: NAMESPACE }, HandOverButton)
  kit.slot({ name: 'conversation.input.dock', id: 'checkpoint-resume-link', order: 20, locale: NAMESPACE }, LinkToNewSession)
  kit.slot({ name: 'conversation.input.dock', id: 'checkpoint-resume-origin', order: 19, locale: NAMESPACE },
    ({ session, sessionId }) => session && h(session.blank ? Reply : Origin, { key: sessionId, sessionId }))
  kit.slot({ name: 'shell.overlay', id: 'checkpoint-resume-failure' }, Failure)

  // dsh sends this event only in the tab where the command was typed.
  ctx.on('command/executed', (/** @type {string} */ sessionId, /** @type {string} */ name, /** @type {any} */ result) => {
    if (name !== 'recover') return
    const text = String(result.text ?? '')
    const [id] = /session-[\w-]+/.exec(text) ?? []
    if (id && text.startsWith(t('handedOverTo', { id, next: '', summary: '' }).trim())) resume({ sessionId, newSessionId: id })
    else lastReply.set({ sessionId, text })
  })
}
