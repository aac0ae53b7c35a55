// Rewinding a first question leaves a session with no turn, which dsh's sidebar hides. The foot of the sidebar lists these.

import { h, services, t, ui, useSnapshot } from './dsh.js'
import { RewindIcon } from './icon.js'
import { open } from './navigation.js'
import { showFailure } from './overlay.js'
import { explain } from './format.js'

/** @param {{ wide: boolean }} props `wide` is false while the sidebar is folded. */
export function UnaskedSessions({ wide }) {
  const { byId } = useSnapshot(services.sessions.list)
  const archived = new Set(useSnapshot(services.workspaces.list).archivedSessionIds)
  const hidden = Object.values(byId).filter(({ id, blank, parentId, origin }) => blank && origin !== 'subagent' && archived.has(parentId) && !archived.has(id))
  if (!hidden.length) return null
  return h('nav', { className: 'rewind-unasked', 'aria-label': t('unasked') }, hidden.map(({ id, title, parentId }) => {
    const name = title || byId[parentId]?.title || t('unasked')
    const onClick = () => open(id).catch((error) => showFailure(explain(error)))
    return h(ui.Tooltip, { key: id, label: t('unasked.hint', { name }), side: 'right' },
      h('button', { type: 'button', 'aria-label': name, onClick }, h(RewindIcon), wide && h('span', null, name)))
  }))
}
