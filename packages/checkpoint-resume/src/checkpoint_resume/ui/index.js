// The card on the new-session screen, and the Recovery page with its sidebar entry.

import { makeItem } from './item.js'
import { makeClient } from './listing.js'
import { NAMESPACE, STRINGS } from './strings.js'

const PAGE = 'checkpoint-resume'

/** @param {DshRecovery.Kit} kit */
export function activate(kit) {
  const { ctx, h, React, ui } = kit
  const t = kit.strings(NAMESPACE, STRINGS)
  const client = makeClient(kit)
  const Item = makeItem(kit, t, client)
  kit.style(new URL('./style.css', import.meta.url))

  /** @param {CheckpointResume.Item[]} items */
  const list = (items) => items.map((item) => h(Item, { key: item.newSessionId ?? item.sessionId, item }))

  /** @param {{sessionId: string}} props */
  function Card({ sessionId }) {
    const { unfinished, waiting } = client.useListing()
    React.useEffect(() => { client.refresh() }, [sessionId])
    const own = waiting.find((each) => each.newSessionId === sessionId)
    if (!own && !unfinished.length) return null
    return h('section', { className: 'dsh-recovery-dock checkpoint-resume-card', 'aria-label': t('card') },
      own ? h(Item, { item: own, here: true }) : [h('h2', { key: '' }, t('card')), ...list(unfinished)])
  }

  function Page() {
    const listing = client.useListing()
    const groups = {
      unfinished: list(listing.unfinished),
      waiting: list(listing.waiting),
      finished: list(listing.finished),
      withheld: listing.withheld.map(({ sessionId, title, reason }) =>
        h('p', { key: sessionId }, title || sessionId, h('br'), h('span', { className: 'dsh-recovery-muted' }, reason))),
    }
    const sections = Object.entries(groups).filter(([, rows]) => rows.length)
      .map(([name, rows]) => h('section', { key: name, 'aria-label': t(name) }, h('h2', null, t(name)), rows))
    const nothing = listing.problem ? `${listing.problem} ${t('unavailable')}` : t('empty')
    return h('div', { className: 'checkpoint-resume-page' }, h('div', null,
      h('h1', null, t('entry')),
      h('p', { className: 'dsh-recovery-muted' }, t('intro')),
      sections.length || listing.loading ? sections : h('p', { role: 'status' }, nothing)))
  }

  /** The sidebar draws a button for every registration, so the entry is registered only while it has a use. */
  function EntryKeeper() {
    const { unfinished, waiting } = client.useListing()
    const wanted = unfinished.length + waiting.length > 0
    React.useEffect(() => {
      if (!wanted) return undefined
      const entry = { name: 'sidebar.panellist', id: PAGE, order: 20, label: () => t('entry'), locale: NAMESPACE }
      const Icon = (/** @type {{size: number}} */ { size }) => h(ui.IconRefreshOutlineRegular, { size })
      const remove = ctx.slots.inject(entry.name, () => ctx.slots.register(entry, Icon))
      return () => { remove() }
    }, [wanted])
    return null
  }

  kit.slot({ name: 'conversation.input.dock', id: 'checkpoint-resume-card', order: 20, locale: NAMESPACE },
    ({ session, sessionId }) => session?.blank ? h(Card, { sessionId }) : null)
  kit.slot({ name: 'main', key: PAGE, locale: NAMESPACE }, Page)
  kit.slot({ name: 'shell.overlay', id: 'checkpoint-resume-entry' }, EntryKeeper)
}
