// Where recover-context appears in dsh's web UI.

import { Bars } from './bars.js'
import { connect, NAME, SERVICES } from './dsh.js'
import { startFollowing } from './following.js'
import { makeOverlay } from './overlay.js'
import { QUESTION_SLOT, QuestionWithButtons, STEERING_SLOT } from './question-buttons.js'
import { Reply, REPLY_SLOT } from './reply.js'
import { UnaskedSessions } from './unasked.js'

/** @param {DshRecovery.Kit} kit */
export async function activate(kit) {
  const words = await kit.words(NAME)
  kit.ctx.inject(SERVICES, (/** @type {any} */ scope) => {
    connect(kit, words, scope)
    kit.style(new URL('./style.css', import.meta.url))
    kit.style(new URL('./preview/style.css', import.meta.url))
    kit.style(new URL('./history/style.css', import.meta.url))
    kit.slot(QUESTION_SLOT, QuestionWithButtons)
    kit.slot(STEERING_SLOT, QuestionWithButtons)
    kit.slot({ ...REPLY_SLOT, locale: NAME }, Reply)
    kit.slot({ name: 'conversation.input.dock', id: NAME, order: 15, locale: NAME }, Bars)
    kit.slot({ name: 'shell.overlay', id: NAME, locale: NAME }, makeOverlay())
    kit.slot({ name: 'sidebar.footer.action', id: NAME, locale: NAME }, UnaskedSessions)
    scope.effect(startFollowing)
  })
}
