// interrupted-resume in dsh's web UI: a banner in a cut session, a mark on its row, a title on our messages, and Settings.

import { banner } from './banner.js'
import { mark } from './mark.js'
import { settings } from './settings.js'
import { TRIGGER_SLOT, trigger } from './trigger.js'

const NAME = 'interrupted-resume'
const POLL_MS = 4000

/** @param {DshRecovery.Kit} kit */
export async function activate(kit) {
  const t = await kit.words(NAME)
  const status = kit.poll(`${NAME}/overview`, POLL_MS)
  const shared = { id: NAME, locale: NAME }
  kit.style(new URL('./style.css', import.meta.url))
  kit.slot({ ...shared, name: 'conversation.input.dock', order: 1 }, banner(kit, t, status))
  kit.slot({ ...shared, name: 'sidebar.session.row.leading', order: 0 }, mark(kit, t, status.use))
  kit.slot(TRIGGER_SLOT, trigger(kit, t, NAME))
  kit.slot({ ...shared, name: 'settings.section', order: 80, label: () => t('title') }, settings(kit, t, status))
}
