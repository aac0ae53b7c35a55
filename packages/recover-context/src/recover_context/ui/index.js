// Where recover-context appears in dsh's web UI.

import { Bars } from './bars.js'
import { connect, NAME, SERVICES } from './dsh.js'
import { makeOverlay } from './overlay.js'
import { QUESTION_SLOT, QuestionWithButtons } from './question-buttons.js'

/** @param {DshRecovery.Kit} kit */
export function activate(kit) {
  kit.ctx.inject(SERVICES, (/** @type {any} */ scope) => {
    connect(kit, scope)
    kit.style(new URL('./style.css', import.meta.url))
    kit.style(new URL('./preview/style.css', import.meta.url))
    kit.slot(QUESTION_SLOT, QuestionWithButtons)
    kit.slot({ name: 'conversation.input.dock', id: NAME, order: 15, locale: NAME }, Bars)
    kit.slot({ name: 'shell.overlay', id: NAME, locale: NAME }, makeOverlay())
  })
}
