// One session: its summary, and the three buttons.

import { STRINGS } from './strings.js'

/**
 * @param {DshRecovery.Kit} kit
 * @param {DshRecovery.Translate} t
 * @param {ReturnType<typeof import('./listing.js').makeClient>} client
 */
export function makeItem({ h, React, ui }, t, client) {
  /** @param {string} key @param {string} fallback */
  const known = (key, fallback, values = {}) => key in STRINGS.en ? t(key, values) : fallback

  /** `here`: this is the new session itself. @param {{item: CheckpointResume.Item, here?: boolean}} props */
  return function Item({ item, here }) {
    const [busy, setBusy] = React.useState(false)
    const [failure, setFailure] = React.useState('')
    const title = item.title || t('untitled')

    /** @param {string} label @param {string} variant @param {(item: CheckpointResume.Item) => Promise<void>} action */
    const button = (label, variant, action) => h(ui.Button, {
      variant,
      size: 'sm',
      'aria-disabled': busy, // a disabled button would drop the keyboard's focus
      async onClick() {
        if (busy) return
        setBusy(true)
        setFailure('')
        await action(item).catch((error) => setFailure(known(`error.${error.code}`, error.message, { folder: item.folder })))
        await client.refresh()
        setBusy(false)
      },
    }, t(label))

    const hasLog = Boolean(item.sessionId) && item.ending !== 'unknown'
    const folderName = item.folder?.split(/[\\/]/).findLast(Boolean)
    const details = here ? t('hereHint') : [folderName, when(item.lastTimestamp)].filter(Boolean).join(' · ')
    return h('article', { className: 'checkpoint-resume-item', 'aria-label': title, 'aria-busy': busy },
      h('header', null,
        h('h3', { title }, here ? t('here', { title }) : title),
        item.ending && h(ui.Tag, { tone: item.unfinished ? 'warning' : 'neutral' }, known(`ending.${item.ending}`, item.ending))),
      h('p', { className: 'checkpoint-resume-summary' }, item.summary),
      failure && h('p', { className: 'checkpoint-resume-failure', role: 'alert' }, failure),
      h('footer', null,
        h('span', { className: 'dsh-recovery-muted', title: item.folder }, details),
        !here && button(item.newSessionId ? 'open' : 'resume', 'primary', client.resume),
        hasLog && button('openOriginal', 'outline', client.openOriginal),
        button('dismiss', 'ghost', client.dismiss)))
  }
}

/** @param {number | undefined} time */
const when = (time) => time && new Date(time).toLocaleString(document.documentElement.lang || undefined, {
  month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit',
})
