// Rewinding a first question leaves a session with no turn, which dsh's sidebar hides. The foot of the sidebar lists these.

import { call, h, kit, React, services, t, ui, useSnapshot } from './dsh.js'
import { RewindIcon } from './icon.js'
import { open } from './navigation.js'
import { showFailure } from './overlay.js'
import { explain } from './format.js'

/** From 0.2.2 on, dsh does not say whose fork a session is. @param {{ id: string, title?: string }[]} sessions @returns {Record<string, string>} */
function useParents(sessions) {
  const [parents, setParents] = React.useState({})
  const state = kit.status.use()?.state
  // A fork can be listed before its log exists, so ask again when it gets its title.
  React.useEffect(() => {
    if (!sessions.length || state !== 'running') return
    call('parents', { sessionIds: sessions.map(({ id }) => id) })
      .then((found) => setParents((/** @type {object} */ known) => ({ ...known, ...found })), () => undefined)
  }, [JSON.stringify(sessions.map(({ id, title }) => [id, title])), state])
  return parents
}

/** @param {{ wide: boolean }} props `wide` is false while the sidebar is folded. */
export function UnaskedSessions({ wide }) {
  const { byId } = useSnapshot(services.sessions.list)
  const archived = new Set(useSnapshot(services.workspaces.list).archivedSessionIds)
  const blank = Object.values(byId).filter(({ id, blank, origin }) => blank && origin !== 'subagent' && !archived.has(id))
  const parents = useParents(blank.filter(({ parentId }) => !parentId))
  const hidden = blank.map((each) => ({ ...each, parentId: each.parentId ?? parents[each.id] })).filter(({ parentId }) => archived.has(parentId))
  if (!hidden.length) return null
  return h('nav', { className: 'rewind-unasked', 'aria-label': t('unasked') }, hidden.map(({ id, title, parentId }) => {
    const name = title || byId[parentId]?.title || t('unasked')
    const onClick = () => open(id).catch((error) => showFailure(explain(error)))
    return h(ui.Tooltip, { key: id, label: t('unasked.hint', { name }), side: 'right' },
      h('button', { type: 'button', 'aria-label': name, onClick }, h(RewindIcon), wide && h('span', null, name)))
  }))
}
