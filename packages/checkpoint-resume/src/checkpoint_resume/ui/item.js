// One session on the card or the Recovery page: its summary, and its buttons.

/**
 * @param {DshRecovery.Kit} kit
 * @param {DshRecovery.Translate} t
 * @param {ReturnType<typeof import('./listing.js').makeClient>} client
 */
export function makeItem({ h, React, ui }, t, client) {
  /** @param {CheckpointResume.ItemProps} props */
  return function Item({ item, here, dismissed, folderName, draftIn }) {
    const [busy, setBusy] = React.useState(false)
    const [failure, setFailure] = React.useState('')
    const title = item.title || t('untitled')

    /** @param {string} label @param {string} variant @param {(item: CheckpointResume.Item) => Promise<void>} action */
    const button = (label, variant, action) => h(ui.Button, {
      variant,
      size: 'sm',
      'aria-disabled': busy, // a disabled button would drop the keyboard's focus
      async onClick(/** @type {MouseEvent} */ event) {
        if (busy || event.detail > 1) return // the second half of a double click may land on the next session's button
        setBusy(true)
        setFailure('')
        await action(item).catch((error) => setFailure(error.message))
        await client.refresh()
        setBusy(false)
      },
    }, t(label))

    const alert = failure && h('p', { className: 'checkpoint-resume-failure', role: 'alert' }, failure)
    if (dismissed) {
      return h('div', { className: 'checkpoint-resume-link', role: 'status' },
        h('span', null, t('dismissed', { title })), button('undo', 'outline', client.undoDismiss), alert)
    }

    const hasLog = Boolean(item.sessionId && item.folder)
    const ending = t(`ending.${item.ending}`).replace(/^ending\./, '') // a word that only a newer dsh has stays as it is
    const details = here ? t('hereHint') : [folderName, when(item.lastTimestamp)].filter(Boolean).join(' · ')
    return h('article', { className: 'checkpoint-resume-item', 'aria-label': title, 'aria-busy': busy },
      h('header', null,
        h('h3', { title }, here ? t('here', { title }) : title),
        item.ending && h(ui.Tag, { tone: item.unfinished ? 'warning' : 'neutral' }, ending)),
      h('p', { className: 'checkpoint-resume-summary' }, item.summary),
      here && hasLog && h('span', { className: 'dsh-recovery-muted' }, t('staysBehind')),
      alert,
      h('footer', null,
        h('span', { className: 'dsh-recovery-muted', title: item.folder }, details),
        !here && button(item.newSessionId ? 'open' : 'resume', 'primary', () => client.resume(item, draftIn)),
        hasLog && item.ending !== 'damaged' && button('openOriginal', 'outline', client.openOriginal),
        button('dismiss', 'ghost', client.dismiss)))
  }
}

/** @param {number | undefined} time */
const when = (time) => time && new Date(time).toLocaleString(document.documentElement.lang || undefined, {
  month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit',
})
