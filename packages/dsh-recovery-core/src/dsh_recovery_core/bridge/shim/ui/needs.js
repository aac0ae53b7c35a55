// Compares each plugin's `needs.json` with what dsh's client offers.

const POLLS_TO_SETTLE = 3 // services and slots can appear some time after we have loaded

export class Needs {
  #kit
  #polls = 0
  /** Whether dsh has declared each slot that was asked about. @type {Map<string, boolean>} */
  #slots = new Map()

  /** @param {DshRecovery.Kit} kit */
  constructor(kit) {
    this.#kit = kit
  }

  /** A plugin that lacks one would fail in the middle of drawing, so it is not activated. @param {DshRecovery.Needs | undefined} needs */
  missingControls(needs) {
    return needs?.controls?.filter((name) => !this.#kit.ui[name]) ?? []
  }

  /** Tell the shim what is missing, if its status does not say so yet. Never rejects. @param {DshRecovery.Status} status */
  async report({ needs, turnedOff, state }) {
    const lacking = Object.entries(needs).map(([plugin, wanted]) => /** @type {const} */ ([plugin, this.#missing(wanted)]))
    if (state !== 'running' || ++this.#polls < POLLS_TO_SETTLE) return
    if (lacking.every(([plugin, missing]) => (missing.length > 0) === (`ui:${plugin}` in turnedOff))) return
    await this.#kit.post('dsh-recovery/lacking', Object.fromEntries(lacking)).catch(() => undefined) // the next poll tries again
  }

  /** @param {DshRecovery.Needs} needs */
  #missing(needs) {
    const { services = [], slots = [] } = needs
    return [
      ...this.missingControls(needs),
      ...services.filter((name) => this.#part(name) === undefined),
      ...slots.filter((name) => !this.#hasSlot(name)),
    ]
  }

  /** @param {string} name a service, or a path inside one, such as `sessions.retain` */
  #part(name) {
    const [service, ...path] = name.split('.')
    return path.reduce((value, key) => value?.[key], this.#kit.ctx.get(service))
  }

  /** @param {string} name */
  #hasSlot(name) {
    if (!this.#slots.has(name)) {
      this.#slots.set(name, false)
      this.#kit.ctx.slots.inject(name, () => {
        this.#slots.set(name, true)
        return () => {}
      })
    }
    return this.#slots.get(name)
  }
}
