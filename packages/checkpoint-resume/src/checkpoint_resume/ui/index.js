// The card on the new-session screen, and the Recovery page with its sidebar entry.

import { folderLabel } from './folders.js'
import { makeItem } from './item.js'
import { makeClient } from './listing.js'
import { makeNavigation, SERVICES } from './navigation.js'
import { addOnDemand } from './on-demand.js'

const PAGE = 'checkpoint-resume'
const NAMESPACE = PAGE

/** @param {DshRecovery.Kit} kit */
export async function activate(kit) {
  const t = await kit.words(NAMESPACE)
  kit.ctx.inject(SERVICES, (/** @type {any} */ services) => start(kit, t, services))
}

/** @param {DshRecovery.Kit} kit @param {DshRecovery.Translate} t @param {any} services */
function start(kit, t, services) {
  const { ctx, h, React, ui } = kit
  const navigation = makeNavigation(kit, services)
  const client = makeClient(kit, navigation)
  const Item = makeItem(kit, t, client)
  kit.style(new URL('./style.css', import.meta.url))
  addOnDemand(kit, t, client)

  /** @param {CheckpointResume.Item[]} items @param {Array<string | null | undefined>} folders Every folder in view. @param {string} [draftIn] */
  const list = (items, folders, draftIn) => items.map((item) =>
    h(Item, { key: item.newSessionId ?? item.sessionId, item, draftIn, folderName: item.folder && folderLabel(item.folder, folders) }))

  const useUndoRows = () => client.useDismissed().map((item) => h(Item, { key: `dismissed ${item.sessionId}`, item, dismissed: true }))

  /** @param {{sessionId: string}} props */
  function Card({ sessionId }) {
    const { unfinished, waiting } = client.useListing()
    const undoRows = useUndoRows()
    React.useEffect(() => {
      client.refresh()
      return client.forgetDismissed
    }, [sessionId])
    const own = waiting.find((each) => each.newSessionId === sessionId)
    if (!own && !unfinished.length && !undoRows.length) return null
    const folder = navigation.folderOf(sessionId)
    const thisWorkspaceFirst = [...unfinished].sort((a, b) => Number(b.folder === folder) - Number(a.folder === folder))
    const folders = [folder, ...unfinished.map((each) => each.folder)]
    return h('section', { className: 'dsh-recovery-dock checkpoint-resume-card', 'aria-label': t('card') },
      own ? h(Item, { item: own, here: true }) : [h('h2', { key: '' }, t('card')), ...undoRows, ...list(thisWorkspaceFirst, folders, sessionId)])
  }

  function Page() {
    const listing = client.useListing()
    const undoRows = useUndoRows()
    React.useEffect(() => client.forgetDismissed, [])
    const folders = [...listing.unfinished, ...listing.waiting, ...listing.finished].map((each) => each.folder)
    const groups = {
      unfinished: list(listing.unfinished, folders),
      waiting: list(listing.waiting, folders),
      finished: list(listing.finished, folders),
      withheld: listing.withheld.map(({ sessionId, title, reason }) =>
        h('p', { key: sessionId }, title || sessionId, h('br'), h('span', { className: 'dsh-recovery-muted' }, reason))),
    }
    const sections = Object.entries(groups).filter(([, rows]) => rows.length)
      .map(([name, rows]) => h('section', { key: name, 'aria-label': t(name) }, h('h2', null, t(name)), rows))
    const nothing = listing.problem ? `${listing.problem.message} ${t('unavailable')}` : t('empty')
    return h('div', { className: 'checkpoint-resume-page' }, h('div', null,
      h('h1', null, t('entry')),
      h('p', { className: 'dsh-recovery-muted' }, t('intro')),
      undoRows,
      sections.length || listing.loading ? sections : h('p', { role: 'status' }, nothing)))
  }

  /** The sidebar draws a button for every registration, so the entry is registered only while there is work to recover. */
  function EntryKeeper() {
    const { unfinished, waiting } = client.useListing()
    const wanted = unfinished.length + waiting.length + client.useDismissed().length > 0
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
